//! `search.messages`.

use std::{cmp::Reverse, time::Duration};

use asof_gateway::{Reply, Request};
use asof_policies::{DayEdge, Instant, folded};
use asof_sim_services::{Selection, digest};
use asof_trace::{Code, SearchArguments};
use serde_json::json;

use super::{
    conversation::Workspace,
    error::error,
    ids::{user_by_id, user_id},
    message::Message,
    paging::{self, NextPage},
    render::{permalink, show},
};
use crate::{
    arguments::unsupported,
    route::{Incoming, reply},
    source::Source,
    text_query::{Matching, TextQuery, terms},
};

const MAX_QUERY_BYTES: usize = 4096;
/// Slack's other modifiers. Any other word with a colon is text.
const UNSUPPORTED: [&str; 9] =
    ["to", "with", "has", "hasmy", "is", "during", "creator", "type", "threads"];

/// A query, with its modifiers taken apart.
#[derive(Default)]
struct MessageQuery {
    text: TextQuery,
    /// Any of these conversations, as they were written.
    channels: Vec<String>,
    /// Any of these people.
    senders: Vec<String>,
    from: Option<Instant>,
    to: Option<Instant>,
}

impl MessageQuery {
    fn parse(written: &str, source: &Source<'_>) -> Reply<Self> {
        let (mut query, mut words) = (Self::default(), Vec::new());
        for term in terms(written) {
            let (name, operand) =
                term.split_once(':').filter(|(_, rest)| !rest.is_empty()).unwrap_or_default();
            // As in `<#C024BE91L|general>`.
            let operand =
                operand.trim_matches(['"', '<', '>']).split('|').next().unwrap_or_default();
            let day = |edge| day(operand, edge, source);
            let (from, to) = match name.to_ascii_lowercase().as_str() {
                "in" => {
                    query.channels.push(operand.trim_start_matches('#').to_owned());
                    continue;
                }
                "from" => {
                    query.senders.push(person(operand, source));
                    continue;
                }
                "after" => (Some(day(DayEdge::End)?.plus(Duration::from_micros(1))), None),
                "before" => (None, Some(day(DayEdge::Start)?.minus(Duration::from_micros(1)))),
                "on" => (Some(day(DayEdge::Start)?), Some(day(DayEdge::End)?)),
                name if UNSUPPORTED.contains(&name.trim_start_matches('-'))
                    || ["-in", "-from", "-after", "-before", "-on"].contains(&name) =>
                {
                    return Err(unsupported(format!("the search modifier `{name}:`")));
                }
                _ => {
                    // A world holds the mention `<@U024BE7LH>` as `@name`.
                    let mention =
                        term.strip_prefix("<@").and_then(|id| id.split(['|', '>']).next());
                    words.push(mention.map_or_else(|| term.to_owned(), |id| person(id, source)));
                    continue;
                }
            };
            (query.from, query.to) = (query.from.max(from), query.to.into_iter().chain(to).min());
        }
        Ok(Self {
            text: TextQuery::parse(words.iter().map(String::as_str), Matching::AsWritten)?,
            ..query
        })
    }

    /// Whether it has no word and no modifier, as `???` has none.
    fn is_empty(&self) -> bool {
        self.text.is_empty()
            && self.channels.is_empty()
            && self.senders.is_empty()
            && self.from.or(self.to).is_none()
    }

    fn is_met_by(&self, message: &Message<'_>, source: &Source<'_>) -> bool {
        let (time, sender) =
            (message.time(source), folded(message.sender().unwrap_or_default().trim()));
        let is_sender = |wanted: &String| {
            let wanted = folded(wanted);
            wanted == sender || sender.strip_suffix(" (bot)") == Some(&wanted)
        };
        self.from.is_none_or(|from| from <= time)
            && self.to.is_none_or(|to| time <= to)
            && (self.senders.is_empty() || self.senders.iter().any(is_sender))
            && self.text.is_held_by(&message.texts())
    }
}

fn day(written: &str, edge: DayEdge, source: &Source<'_>) -> Reply<Instant> {
    let day = match written.to_ascii_lowercase().as_str() {
        "today" => source.now.date_in(source.zone()),
        "yesterday" => {
            let today = day("today", DayEdge::Start, source)?;
            today.minus(Duration::from_secs(1)).date_in(source.zone())
        }
        _ => written.to_owned(),
    };
    Instant::parse(&day, source.zone(), edge)
        .map_err(|cause| Code::InvalidArguments.because(format!("{cause}: {}", cause.hint())))
}

fn person(written: &str, source: &Source<'_>) -> String {
    let name = written.trim_start_matches('@');
    let user = user_by_id(source, name).or(source.user(name));
    user.or((name == "me").then(|| source.actor())).map_or(name, |user| user).to_owned()
}

pub(super) fn messages(incoming: &Incoming<'_>) -> Reply<Request> {
    let args = &incoming.args;
    let written = args.text("query").filter(|query| !query.trim().is_empty());
    let written = written.ok_or_else(|| error("no_query"))?.into_owned();
    if written.len() > MAX_QUERY_BYTES {
        return Err(error("query_too_long"));
    }
    let query = MessageQuery::parse(&written, &incoming.committed())?;
    if query.is_empty() {
        return Err(error("no_query"));
    }
    let size = args.page_size("count", 20, 100)?;
    let by_page = (args.page_size("page", 1, usize::MAX)? - 1).saturating_mul(size);
    let skipped: usize = paging::cursor(args, |text| text.parse().ok())?.unwrap_or(by_page);
    let is_ascending = args.text("sort_dir").is_some_and(|direction| direction == "asc");

    // What ties the pages of one search together in the trace.
    let search = digest(&format!("{is_ascending} {written}"));
    let page_mark = move |skipped: usize| format!("{search:x}.{skipped}");
    let mut asked = SearchArguments {
        query: query.text.plain.clone(),
        actor: query.senders.first().map(|name| name.as_str().into()),
        from: query.from,
        to: query.to,
        cursor: (skipped > 0).then(|| page_mark(skipped)),
        ..incoming.narrowed("query", &written)
    };
    let visible = Workspace::new(incoming.committed());
    let channels = Vec::from_iter(query.channels.iter().filter_map(|given| {
        Some(visible.find(given).or_else(|| visible.find(given.strip_prefix('@')?))?.id)
    }));
    let is_everywhere =
        query.channels.is_empty() || (!channels.is_empty() && visible.has_only(&channels));

    if query.text.is_plain() && is_everywhere && query.senders.len() <= 1 {
        asked.filter.clear();
    }
    incoming.list(asked, false, move |source, reader| {
        let workspace = Workspace::new(source);
        let holding = Selection { holding: Some((&query.text.query, &[])), ..source.selection(Vec::new()) };
        let mut found: Vec<_> = source.records(&holding)
            .filter(|record| query.channels.is_empty() || channels.contains(&workspace.of_record(record).id))
            .map(Message::of)
            .flat_map(|message| message.own_replies(&source).into_iter().chain([message]))
            .filter(|message| query.is_met_by(message, &source))
            .collect();
        found.sort_by_key(|message| Reverse(message.ts));
        if is_ascending {
            found.reverse();
        }

        let (total, end) = (found.len(), skipped.saturating_add(size));
        let mut matches = Vec::new();
        let page = &found[skipped.min(total)..end.min(total)];
        for (message, body) in page.iter().zip(show(page, &source, reader)) {
            let conversation = workspace.of_record(&message.record);
            let is_private = source.view.audience(&message.record).is_some();
            let partner = conversation.partner(source.actor());
            let is_mpim = conversation.people.is_some() && partner.is_none();
            let mut one = json!(body);
            one["channel"] = json!({
                "id": conversation.id, "name": conversation.name, "is_channel": conversation.people.is_none(),
                "is_im": partner.is_some(), "is_mpim": is_mpim, "is_private": is_private,
            });
            if let Some(partner) = partner {
                one["type"] = "im".into();
                one["channel"]["name"] = user_id(partner).into();
            }
            one["permalink"] = permalink(message, &conversation.id, &source).into();
            matches.push(one);
        }
        if end < total {
            reader.more_follow(page_mark(end));
        }
        let (page, pages) = ((skipped / size).saturating_add(1), total.div_ceil(size));
        let messages = json!({
            "total": total,
            "pagination": {
                "total_count": total, "page": page, "per_page": size, "page_count": pages,
                "first": skipped.saturating_add(1), "last": end.min(total),
            },
            "paging": {"count": size, "total": total, "page": page, "pages": pages},
            "matches": matches,
        });
        let next = NextPage::at((end < total).then_some(end));
        reply(&json!({"ok": true, "query": written, "messages": messages, "response_metadata": next}))
    })
}
