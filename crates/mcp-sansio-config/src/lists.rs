//! Finds the servers in a file, and which of them are turned off.

use std::collections::HashSet;

use crate::document::Value;
use crate::file::File;
use crate::hosts::{HOSTS, Host, UNKNOWN};

/// The first that an entry has counts.
pub(crate) const URL_KEYS: [&str; 3] = ["httpUrl", "url", "serverUrl"];

#[derive(Clone)]
pub(crate) struct Listed {
    pub(crate) name: String,
    pub(crate) settings: Value,
    /// The host whose rules apply.
    pub(crate) host: &'static Host,
    /// Where it stands.
    pub(crate) list: &'static str,
    /// Whether it is one project's, in a file of the user's.
    pub(crate) is_local: bool,
    /// Why it is not to be run.
    pub(crate) off: Option<String>,
}

pub(crate) fn servers(file: &File) -> Result<Vec<Listed>, String> {
    let mut servers = in_lists(file)?;
    if let Some(host) = file.place.host {
        let (project, elsewhere) = projects(file, host);
        if let Some(project) = project {
            let local = members(project, host, "mcpServers")?.into_iter().flatten();
            servers.extend(local.map(|listed| Listed { is_local: true, ..listed }));
        }
        turn_off(&mut servers, host, file.documents().chain(project));
        switch_off(&mut servers, host, file.switches.as_ref());
        let names: HashSet<_> = servers.iter().map(|it| it.name.clone()).collect();
        servers.extend(elsewhere.into_iter().filter(|it| !names.contains(&it.name)));
    }

    // Of two servers with one name the later counts, as in the hosts themselves. The host's
    // own list comes last.
    let mut seen = HashSet::new();
    servers.reverse();
    servers.retain(|server| seen.insert(server.name.clone()));
    servers.reverse();
    Ok(servers)
}

/// Servers are found in any host's list, since people paste one host's text into another's file.
fn in_lists(file: &File) -> Result<Vec<Listed>, String> {
    let File { root, place, .. } = file;
    let (mut found, mut flaw, mut seen) = (None::<Vec<_>>, None, HashSet::from([""]));
    let all = HOSTS.iter().flat_map(|host| host.lists.iter().map(move |list| (host, *list)));
    for (owner, list) in all.filter(|(_, list)| seen.insert(list)) {
        match members(root, place.host.unwrap_or(owner), list) {
            Ok(listed) => {
                listed.into_iter().for_each(|it| found.get_or_insert_default().extend(it))
            }
            Err(cause) => flaw = flaw.or(Some(cause)),
        }
    }
    // A manifest has a name, and objects with a `url` that are no servers.
    let host = place.host.unwrap_or(&UNKNOWN);
    if found.is_none()
        && host.lists.contains(&"")
        && root.get("name").and_then(Value::text).is_none()
    {
        found = members(root, host, "")?;
    }
    match (found, flaw) {
        (Some(mut servers), _) => {
            servers.sort_by_key(|server| server.host.lists.contains(&server.list));
            Ok(servers)
        }
        (None, Some(flaw)) => Err(flaw),
        (None, None) if place.host.is_some() => Ok(Vec::new()),
        (None, None) => {
            Err(r#"it has no list of servers, such as "mcpServers" or "servers""#.into())
        }
    }
}

fn members(
    root: &Value,
    host: &'static Host,
    list: &'static str,
) -> Result<Option<Vec<Listed>>, String> {
    let listed = |(name, settings): &(String, Value)| {
        let off = is_off(settings).then(|| "it is disabled".into());
        Listed { name: name.clone(), settings: settings.clone(), host, list, is_local: false, off }
    };
    match root.at(list) {
        None => Ok(None),
        // These places hold other things too.
        Some(table) if ["", "mcp"].contains(&list) => {
            let servers = table.members().iter().filter(|(_, it)| is_server(it) || is_off(it));
            Ok(Some(Vec::from_iter(servers.map(listed))).filter(|servers| !servers.is_empty()))
        }
        Some(Value::Table(members)) => Ok(Some(members.iter().map(listed).collect())),
        Some(_) => Err(format!("{:?} must be an object of servers", list.replace('/', "."))),
    }
}

fn is_server(settings: &Value) -> bool {
    URL_KEYS.iter().chain(&["command"]).any(|key| settings.get(key).is_some())
}

fn is_off(settings: &Value) -> bool {
    let flag = |key| settings.get(key)?.text();
    flag("disabled") == Some("true") || flag("enabled") == Some("false")
}

/// The settings of the project that is open, and the servers of the others.
fn projects<'a>(file: &'a File, host: &'static Host) -> (Option<&'a Value>, Vec<Listed>) {
    let all = host.projects.and_then(|key| file.root.get(key)).unwrap_or(&Value::Null);
    let mut elsewhere = Vec::new();
    for (path, project) in all.members() {
        let off = Some(format!("it belongs to the project {path:.256}; run this there"));
        // A flaw in another project is not this one's.
        let listed = members(project, host, "mcpServers").unwrap_or_default().into_iter().flatten();
        elsewhere.extend(listed.map(|listed| Listed { off: off.clone(), ..listed }));
    }
    (file.place.project_in(all), elsewhere)
}

fn turn_off<'a>(servers: &mut [Listed], host: &Host, documents: impl Iterator<Item = &'a Value>) {
    for document in documents {
        let denied = host.denied.iter().map(|&key| (key, false));
        for (key, allows) in denied.chain(host.allowed.map(|key| (key, true))) {
            let items = document.at(key).into_iter().flat_map(Value::items);
            let names: HashSet<_> =
                items.filter_map(|it| it.get("serverName").unwrap_or(it).text()).collect();
            for server in servers.iter_mut().filter(|_| !names.is_empty()) {
                if names.contains(&*server.name) != allows {
                    server.off = Some(format!("it is disabled by {:?}", key.replace('/', ".")));
                }
            }
        }
    }
}

fn switch_off(servers: &mut [Listed], host: &Host, switches: Option<&Value>) {
    let (Some(file), Some(switches)) = (host.switches, switches) else { return };
    let off = switches.members().iter().filter(|(_, switch)| is_off(switch));
    let names: HashSet<_> = off.map(|(name, _)| name).collect();
    for server in servers.iter_mut().filter(|it| names.contains(&it.name.to_lowercase())) {
        server.off = Some(format!("it is disabled in {file}"));
    }
}
