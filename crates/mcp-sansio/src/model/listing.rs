//! The lists that a server gives out in pages.

use alloc::string::String;
use alloc::vec::Vec;

use super::codec::record;
use super::{CacheScope, Members, Prompt, Resource, ResourceTemplate, ResultType, Task, Tool};

macro_rules! listing {
    ($list:ident -> $name:ident {
        $items:ident: $item:ident = $key:literal
    }) => {
        record! {
            #[doc = concat!("The result of [`Request::", stringify!($list), "`](crate::Request::", stringify!($list), ").")]
            $name {
                /// The items, in the server's order.
                $items: Vec<$item> = payload($key, "[]"),
                /// Where the next page starts, if this is one page and not the last.
                next_cursor: Option<String> = optional("nextCursor"),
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
    };
}

listing! {
    list_tools -> ListToolsResult { tools: Tool = "tools" }
}

listing! {
    list_resources -> ListResourcesResult { resources: Resource = "resources" }
}

listing! {
    list_resource_templates -> ListResourceTemplatesResult {
        resource_templates: ResourceTemplate = "resourceTemplates"
    }
}

listing! {
    list_prompts -> ListPromptsResult { prompts: Prompt = "prompts" }
}

listing! {
    list_tasks -> ListTasksResult { tasks: Task = "tasks" }
}
