//! The parts that many messages share.

use alloc::string::String;
use alloc::vec::Vec;

use super::codec::{open_enum, record};

open_enum! {
    /// Who says a message, or whom content is for.
    Role {
        /// The person.
        #[default]
        User = "user",
        /// The model.
        Assistant = "assistant",
    }
}

open_enum! {
    /// What kind of result this is. Revisions before 2026-07-28 don't say.
    ResultType {
        /// A final result.
        #[default]
        Complete = "complete",
        /// A request for input, which the session turns into questions.
        InputRequired = "input_required",
        /// A task in place of a result, which the session polls.
        Task = "task",
    }
}

open_enum! {
    /// Who may be served a cached result.
    CacheScope {
        /// Anyone.
        Public = "public",
        /// Only callers with the same credentials.
        #[default]
        Private = "private",
    }
}

record! {
    /// Hints on how to use or show content.
    Annotations {
        /// Whom it is for.
        audience: Vec<Role> = optional("audience"),
        /// How much it matters, from 0 to 1.
        priority: Option<f64> = optional("priority"),
        /// When it last changed, in ISO 8601.
        last_modified: Option<String> = optional("lastModified"),
    }
}

record! {
    /// An image for a user interface. It comes from the server, so don't trust it.
    Icon {
        /// An `https:` or `data:` URI.
        src: String = required("src"),
        /// Its media type.
        mime_type: Option<String> = optional("mimeType"),
        /// The sizes that it suits, such as `48x48` or `any`.
        sizes: Vec<String> = optional("sizes"),
        /// The background that it is drawn for.
        theme: Option<IconTheme> = optional("theme"),
    }
}

open_enum! {
    /// The background that an icon is drawn for.
    IconTheme {
        /// A light one.
        #[default]
        Light = "light",
        /// A dark one.
        Dark = "dark",
    }
}

impl Icon {
    /// The icon at a URI.
    pub fn new(src: impl Into<String>) -> Self {
        Self { src: src.into(), ..Self::default() }
    }
}
