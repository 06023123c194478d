//! What the two sides say of themselves.

use alloc::string::String;
use alloc::vec::Vec;

use super::codec::record;
use super::{CacheScope, Icon, Members, ResultType};
use crate::base::Json;

record! {
    /// The result of [`Session::connect`](crate::Session::connect), the same in every revision.
    ServerInfo {
        /// The revision in use, which parses as a [`Version`](crate::Version).
        protocol_version: String = optional("protocolVersion"),
        /// What the server can do.
        capabilities: ServerCapabilities = defaulted("capabilities", "{}"),
        /// Its name and version.
        server_info: Option<Implementation> = optional("serverInfo"),
        /// How to use it, for a model.
        instructions: Option<String> = optional("instructions"),
        /// All the revisions that it speaks. Those before 2026-07-28 don't say.
        supported_versions: Vec<String> = optional("supportedVersions"),
        /// For how many milliseconds the result may be cached.
        ttl_ms: Option<u64> = optional("ttlMs"),
        /// Who may be served it from a cache.
        cache_scope: Option<CacheScope> = optional("cacheScope"),
        /// The kind of result.
        result_type: Option<ResultType> = optional("resultType"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// A client or a server, as it describes itself.
    Implementation {
        /// Its name.
        name: String = defaulted("name", r#""""#),
        /// Its version.
        version: String = defaulted("version", r#""""#),
        /// A name for people.
        title: Option<String> = optional("title"),
        /// What it does.
        description: Option<String> = optional("description"),
        /// Its home page.
        website_url: Option<String> = optional("websiteUrl"),
        /// Images for it.
        icons: Vec<Icon> = optional("icons"),
    }
}

record! {
    /// What a server says it can do. A feature is there if its field is `Some`.
    ServerCapabilities {
        /// Tools.
        tools: Option<ListCapability> = optional("tools").capability(),
        /// Resources.
        resources: Option<ResourcesCapability> = optional("resources").capability(),
        /// Prompts.
        prompts: Option<ListCapability> = optional("prompts").capability(),
        /// Suggestions for arguments.
        completions: Option<Members> = optional("completions").capability(),
        /// Log messages.
        logging: Option<Members> = optional("logging").capability(),
        /// Tasks in the form of 2025-11-25. Later they are an extension.
        tasks: Option<Json> = optional("tasks").object(),
        /// The settings of each protocol extension, by its id.
        extensions: Members = optional("extensions"),
        /// Features outside the specification.
        experimental: Members = optional("experimental"),
    }
}

record! {
    /// What a server can do with its tools or its prompts.
    ListCapability {
        /// Whether it tells subscribers when the list changes.
        list_changed: bool = optional("listChanged"),
    }
}

record! {
    /// What a server can do with its resources.
    ResourcesCapability {
        /// Whether it tells subscribers when one is updated.
        subscribe: bool = optional("subscribe"),
        /// Whether it tells subscribers when the list changes.
        list_changed: bool = optional("listChanged"),
    }
}

record! {
    /// What a client says it can do. The session writes these from [`Config::offer`](crate::Config::offer); a server that
    /// misses one names it in the [`data`](crate::RpcError::data) of the error -32021.
    ClientCapabilities {
        /// Questions for the user, by `form` or `url`.
        elicitation: Option<Members> = optional("elicitation"),
        /// Sampling a model, with `tools` or `context` if those are named.
        sampling: Option<Members> = optional("sampling"),
        /// Listing the roots.
        roots: Option<Members> = optional("roots"),
        /// The settings of each protocol extension, by its id.
        extensions: Members = optional("extensions"),
        /// Features outside the specification.
        experimental: Members = optional("experimental"),
    }
}

impl Implementation {
    /// One with a name and a version.
    pub fn new(name: impl Into<String>, version: impl Into<String>) -> Self {
        Self { name: name.into(), version: version.into(), ..Self::default() }
    }
}
