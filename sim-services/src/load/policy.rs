//! Reads the `roles` and `actors` of `config.yaml`.

use asof_data::did_you_mean;
use asof_policies::{AUDITOR, DayEdge, Instant, Role, Subsystem, Tenure, same_name};

use super::{Loader, restrictions, spelled};
use crate::{
    Config,
    restriction::RoleRestrictions,
    source::{Node, Skipped, Table},
};

impl Loader<'_> {
    pub(super) fn policy(&mut self, table: &Table<'_>, config: &mut Config) {
        for (name, node) in table.entries("roles") {
            if spelled(name, config.policy.roles.keys()).is_some() {
                node.error(format!("the role `{name}` is defined twice"), "keep one of them");
            }
            config.role_places.insert(name.trim().into(), node.place());
            // The gateway reads `tools`.
            let table = node.table(&[
                "subsystems",
                "write",
                "where",
                "hide",
                "broadcast_event_types",
                "tools",
            ]);
            let role = self.role(&table);
            let restrictions = RoleRestrictions::read(&table, &role);
            config.restrictions.roles.extend(restrictions.map(|read| (name.trim().into(), read)));
            config.policy.roles.insert(name.trim().into(), role);
        }
        for (name, node) in table.entries("actors") {
            if same_name(name, AUDITOR) {
                node.error("the actor `auditor` is built in", "choose another name");
            } else if config.policy.actor(name).is_some() {
                node.error(format!("the actor `{name}` is defined twice"), "keep one of them");
            }
            let items = node.items();
            let mut tenures: Vec<_> =
                items.iter().filter_map(|item| tenure(name, *item, config)).collect();
            if tenures.len() < items.len() {
                self.problems.skip(Skipped::RoleOf(name.trim().into()));
            }
            tenures.sort_by_key(|tenure| tenure.from);
            if tenures.windows(2).any(|pair| pair[1].from < pair[0].until) {
                let hint = "give one an `until`, and the next a `from` that is no earlier";
                node.error(format!("actor `{name}` holds two roles at once"), hint);
            }
            config.policy.add_actor(name.trim().into(), tenures);
        }
    }

    fn role(&mut self, table: &Table<'_>) -> Role {
        let mut role = Role::default();
        for (name, _) in table.names("subsystems") {
            role.subsystems.insert(self.subsystems.of(&name).into());
        }
        for (name, node) in table.names("write") {
            match spelled::<Subsystem>(&name, role.subsystems.iter()) {
                Some(known) => drop(role.write.insert(known.clone())),
                None => node.error(
                    format!("the role writes to `{name}`, which is not among its `subsystems`"),
                    did_you_mean(&name, &role.subsystems),
                ),
            }
        }
        for (name, _) in table.names("broadcast_event_types") {
            role.broadcast_event_types.insert(self.event_types.of(&name).into());
        }
        role
    }
}

fn tenure(actor: &str, node: Node<'_>, config: &mut Config) -> Option<Tenure> {
    let (role, from, until, attributes) = if node.is_map() {
        let table = node.table(&["role", "from", "until", "attributes"]);
        let edge = |key| table.get(key)?.instant(config.timezone, DayEdge::Start);
        (table.need("role")?, edge("from"), edge("until"), restrictions::attributes(&table))
    } else {
        (node, None, None, Default::default())
    };
    let (from, until) = (from.unwrap_or(Instant::MIN), until.unwrap_or(Instant::MAX));
    if until <= from {
        node.error("`until` is not after `from`", "`until` is the first moment without the role");
    }
    let (name, roles) = (role.text()?, &config.policy.roles);
    let Some(role) = spelled(&name, roles.keys()) else {
        let message = format!("actor `{actor}` has the role `{name}`, which is not defined");
        role.error(message, did_you_mean(&name, roles.keys()));
        return None;
    };
    let tenure = Tenure { role: role.clone(), from, until };
    config.restrictions.add_holder(actor.trim(), &tenure, &attributes, node);
    Some(tenure)
}
