# Everyday talk. No rule follows it, but it shares its people and its words with what rules do follow.

standup_held:
  opens: {per_person: 0.14}
  cast: {lead: engineer, builder: engineer, planner: product}
  draw: {component: "{feature}"}
  by: [lead, builder, planner]
  home: {new: meeting}
  set:
    title: "Stand-up: {component}"
    author: "{lead}"
    body: "{lead.name} is trying to {change}. {finding} {builder.name} is waiting for {blocker}, and will meanwhile {chore}. {measurement} {risk} {suggestion} {decision} {planner.name} will {chore}. {lesson}"
  facts: {room: "{Coined}", minutes: "{8-35}"}

technical_question:
  event: question_asked
  opens: {per_person: 0.29}
  cast: {asker: engineer, helper: operations}
  draw: {component: "{feature}"}
  by: [asker]
  home: {new: message}
  set: {channel: "{engineering|platform|backend|data}", sender: "{asker}", text: "{question} {finding} {attempt} {suggestion} {plea}"}
  facts: {component: "{component}", tag: "{coined}", views: "{2-300}"}
  next: [{to: question_answered, chance: 0.8, hours: [0.05, 3]}]

product_question:
  event: question_asked
  opens: {per_person: 0.22}
  cast: {asker: support, helper: product}
  draw: {component: "{feature}"}
  by: [asker]
  home: {new: message}
  set: {channel: "{product|customers|field}", sender: "{asker}", text: "{question} {client} asked me today, and I did not want to promise anything that we cannot keep. {attempt} They say: {hardship} {plea}"}
  facts: {component: "{component}", tag: "{coined}", views: "{2-300}"}
  next: [{to: question_answered, chance: 0.8, hours: [0.05, 3]}]

question_answered:
  by: [helper, asker]
  home: {revised: message}
  append: {replies: {sender: "{helper}", at: "{now}", text: "{instruction} {caution}"}}
  facts: {component: "{component}", link: "{hash}", views: "{2-300}"}

direct_message_sent:
  opens: {per_person: 0.29}
  cast: {sender: engineer, recipient: product}
  draw: {component: "{feature}"}
  by: [sender, recipient]
  home: {new: message}
  set:
    {channel: direct, sender: "{sender}", to: ["{recipient}"], visible_to: ["{sender}", "{recipient}"], text: "{recipient.name}, {between us|before the others hear|a quick word|so that you know}: {worry} {risk} {motive} {finding} {suggestion} {lesson} {plea}"}
  facts: {component: "{component}", tag: "{coined}", characters: "{80-400}"}

notice_posted:
  opens: {per_person: 0.06}
  cast: {partner: personnel}
  by: [partner]
  home: {new: message}
  set: {channel: general, sender: "{partner}", text: "{housekeeping} {social} Questions go to {partner.full}, in room {Coined}."}
  facts: {room: "{Coined}", reactions: "{1-60}"}

status_mailed:
  opens: {per_person: 0.17}
  cast: {sender: product, boss: director, seller: sales}
  draw: {component: "{feature}"}
  by: [sender, boss, seller]
  home: {new: mail}
  set:
    from: "{sender}"
    to: ["{boss}"]
    cc: ["{seller}"]
    subject: "{Where we are with|Update on|Numbers for|Next steps for} the {component}"
    body: "{boss.name}, here is the week in short. {measurement} {motive} {finding} {risk} {suggestion} {decision} {lesson} {criterion} {question} {signoff}, {sender.name}"
  facts: {component: "{component}", project: "{Coined}", active_users: "{100-9999}"}
  next: [{to: mail_answered, chance: 0.4, hours: [0.5, 12]}]

mail_answered:
  by: [boss, sender]
  home: {new: mail}
  set:
    {from: "{boss}", to: ["{sender}"], subject: "Re: the {component}", body: "Thank you, {sender.name}. {Worry} {question} {suggestion} {decision} Please {chore} before we next meet. {signoff}, {boss.name}"}
  facts: {component: "{component}", project: "{Coined}", budget: "{10-400}00"}

guide_written:
  event: page_created
  opens: {per_person: 0.07}
  cast: {writer: operations, editor: support}
  draw: {component: "{feature}"}
  by: [writer]
  home: {new: page}
  set:
    {title: "{Runbook|Guide|Notes|Checklist}: {component}", space: operations, author: "{writer}", body: "Use this when the {component} {symptom}. The usual cause is {cause}. {instruction} {caution} {risk} If all else fails, write to the vendor, {Coined}, and quote contract {10000-99999}."}
  facts: {component: "{component}", slug: "{coined}", words: "{60-900}"}
  next: [{to: page_edited, chance: 0.5, hours: [5, 60]}]

page_edited:
  by: [editor]
  home: {revised: page}
  set: {version: 2, edited_by: "{editor}", body: "Use this when the {component} {symptom}. Look first for {cause}. {instruction} Tell the customer: {advice}"}
  facts: {component: "{component}", revision: "{hash}", words: "{60-900}"}

forecast_drafted:
  opens: {per_person: 0.008}
  cast: {clerk: finance}
  draw: {reserve: "cash reserve of {1-9},{100-999},{100-999} euros"}
  by: [clerk]
  home: {new: page}
  set:
    title: "Forecast, scenario {Coined}"
    space: finance
    author: "{clerk}"
    visible_to: ["role:finance", "role:director"]
    secrets: ["{reserve}"]
    body: "We would end the quarter with a {reserve}. That assumes that {client} renews and that {client} pays on time. {billing} {decision}"
  facts: {sheet: "{coined}", rows: "{40-4000}"}
