//! The lists that a server gives out in pages.

use alloc::string::String;
use alloc::vec::Vec;

use serde_json::json;

use super::codec::record;
use super::{CacheScope, Members, Prompt, Resource, ResourceTemplate, ResultType, Task, Tool};
use crate::request::Mode;
use crate::wire::scan;
use crate::{Json, Request};

macro_rules! listing {
    ($(#[$doc:meta])* $list:ident($method:literal) -> $name:ident {
        $items:ident: $item:ident = $key:literal
    }) => {
        record! {
            #[doc = concat!("The result of [`Request::", stringify!($list), "`].")]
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

        impl Request {
            $(#[$doc])*
            pub fn $list() -> Request<$name> {
                Request::new($method, ()).typed(Mode::AllPages)
            }
        }

        impl Request<$name> {
            /// Asks for one page only: the first, or the one at a result's `next_cursor`.
            pub fn page(self, cursor: Option<&str>) -> Self {
                one_page(self.raw(), cursor).typed(Mode::Result)
            }
        }
    };
}

listing! {
    /// Lists the server's tools, from all pages.
    list_tools("tools/list") -> ListToolsResult { tools: Tool = "tools" }
}

listing! {
    /// Lists the server's resources, from all pages.
    list_resources("resources/list") -> ListResourcesResult { resources: Resource = "resources" }
}

listing! {
    /// Lists the server's resource templates, from all pages.
    list_resource_templates("resources/templates/list") -> ListResourceTemplatesResult {
        resource_templates: ResourceTemplate = "resourceTemplates"
    }
}

listing! {
    /// Lists the server's prompts, from all pages.
    list_prompts("prompts/list") -> ListPromptsResult { prompts: Prompt = "prompts" }
}

listing! {
    /// Lists the client's tasks, from all pages. Only 2025-11-25 has this.
    list_tasks("tasks/list") -> ListTasksResult { tasks: Task = "tasks" }
}

/// The same request, options and `_meta` included, with `cursor` as its only parameter.
fn one_page(request: Request, cursor: Option<&str>) -> Request {
    let Ok(params) = &request.params else { return request };
    let cursor = cursor.map(|cursor| json!({"cursor": cursor}));
    let mut page = Request::new(request.method.clone(), cursor);
    page.options = request.options;
    params.meta().fold(page, |page, (key, value)| {
        let key = [b"\"", key, b"\""].concat();
        page.meta(&scan::string(&key).unwrap_or_default(), Json(value.to_vec().into()))
    })
}
