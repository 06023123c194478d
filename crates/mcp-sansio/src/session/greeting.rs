//! What the client says of itself, once in `initialize` or with every request, and what it is told.

use alloc::string::ToString;
use alloc::vec::Vec;

use serde_json::{Map, Value, json};

use crate::wire::{Object, scan};
use crate::{Config, Json, Offer, Version};

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CLIENT_KEY: &str = "io.modelcontextprotocol/clientInfo";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub(super) const LOG_LEVEL_KEY: &str = "io.modelcontextprotocol/logLevel";
/// The keys of `_meta` that only the session may write.
pub(super) const OWN_META: [&str; 4] = [VERSION_KEY, CLIENT_KEY, CAPABILITIES_KEY, "progressToken"];

pub(super) struct Greeting {
    client: Vec<u8>,
    legacy_capabilities: Vec<u8>,
    /// The members of `_meta` that are the same in every request, as an object.
    modern_meta: Vec<u8>,
    /// The level last asked for, as JSON.
    pub(super) log_level: Option<Vec<u8>>,
}

impl Greeting {
    pub(super) fn new(config: &Config) -> Self {
        let client = config.client_info.to_string().into_bytes();
        let mut modern_meta = Object::new();
        modern_meta.raw(CLIENT_KEY, &client).raw(CAPABILITIES_KEY, capabilities(config, true));
        Self {
            client,
            legacy_capabilities: capabilities(config, false),
            modern_meta: modern_meta.finish(),
            log_level: None,
        }
    }

    /// About how many bytes `write_meta` writes.
    pub(super) fn meta_len(&self) -> usize {
        self.modern_meta.len() + 100
    }

    pub(super) fn write_initialize(&self, params: &mut Object, version: Version) {
        params.string("protocolVersion", version.as_str());
        params.raw("capabilities", &self.legacy_capabilities).raw("clientInfo", &self.client);
    }

    pub(super) fn write_meta(&self, meta: &mut Object, version: Version) {
        meta.string(VERSION_KEY, version.as_str()).merge(&self.modern_meta);
    }
}

fn capabilities(config: &Config, modern: bool) -> Vec<u8> {
    let has = |offer| config.offers.has(offer);
    let mut all = json!({});
    if has(Offer::FormElicitation) {
        all["elicitation"]["form"] = json!({});
    }
    if has(Offer::UrlElicitation) {
        all["elicitation"]["url"] = json!({});
    }
    let mut extensions = Map::new();
    extensions.extend(config.offers.extensions.clone());
    if modern {
        extensions.entry("io.modelcontextprotocol/tasks").or_insert(json!({}));
    }
    if !extensions.is_empty() {
        all["extensions"] = Value::Object(extensions);
    }
    if has(Offer::Roots) {
        all["roots"] = if modern { json!({}) } else { json!({"listChanged": true}) };
    }
    if has(Offer::SamplingWithTools) {
        all["sampling"] = json!({"tools": {}});
    } else if has(Offer::Sampling) {
        all["sampling"] = json!({});
    }
    all.to_string().into()
}

/// What a server said of itself in the handshake, put the same way for every revision.
#[derive(Clone, Debug)]
pub(super) struct Hello {
    pub(super) version: Version,
    /// The server's result, with `protocolVersion` and `serverInfo` where `initialize` has them.
    pub(super) json: Json,
    /// Whether it runs tools as tasks in the 2025-11-25 way, which the client has to ask for.
    pub(super) takes_tasks: bool,
    /// It said nothing at all.
    pub(super) is_blank: bool,
}

impl Hello {
    pub(super) fn new(version: Version, result: &Json) -> Self {
        let result = result.as_bytes();
        let mut hello = Object::new();
        hello.string("protocolVersion", version.as_str());
        let in_meta = || scan::get(result, &["_meta", "io.modelcontextprotocol/serverInfo"]);
        if let Some(server) = scan::get(result, &["serverInfo"]).or_else(in_meta) {
            hello.raw("serverInfo", server);
        }
        hello.merge_except(result, &["protocolVersion", "serverInfo"]);
        let tasks = scan::get(result, &["capabilities", "tasks", "requests", "tools", "call"]);
        Self {
            version,
            json: hello.into_json(),
            is_blank: scan::is_nothing(result),
            takes_tasks: tasks.is_some() && !version.is_modern(),
        }
    }

    pub(super) fn has_capability(&self, name: &str) -> bool {
        scan::get(self.json.as_bytes(), &["capabilities", name]).is_some()
    }
}
