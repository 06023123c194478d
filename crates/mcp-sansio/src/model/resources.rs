//! Resources, and reading them.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::binary::from_base64;
use super::codec::{self, record};
use super::{Annotations, CacheScope, Icon, Members, ResultType};
use crate::base::Error;

record! {
    /// Data that a server can be asked for.
    Resource {
        /// What to read it by.
        uri: String = required("uri"),
        /// Its name.
        name: String = defaulted("name", r#""""#),
        /// A name for people.
        title: Option<String> = optional("title"),
        /// What it holds.
        description: Option<String> = optional("description"),
        /// Its media type.
        mime_type: Option<String> = optional("mimeType"),
        /// Its length in bytes.
        size: Option<u64> = optional("size"),
        /// Hints on its use.
        annotations: Option<Box<Annotations>> = optional("annotations"),
        /// Images for it.
        icons: Vec<Icon> = optional("icons"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// A family of resources.
    ResourceTemplate {
        /// The RFC 6570 template of their URIs.
        uri_template: String = required("uriTemplate"),
        /// Its name.
        name: String = defaulted("name", r#""""#),
        /// A name for people.
        title: Option<String> = optional("title"),
        /// What they hold.
        description: Option<String> = optional("description"),
        /// Their media type, if all have the same.
        mime_type: Option<String> = optional("mimeType"),
        /// Hints on their use.
        annotations: Option<Box<Annotations>> = optional("annotations"),
        /// Images for it.
        icons: Vec<Icon> = optional("icons"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// What a resource holds: either `text` or a `blob`.
    ResourceContents {
        /// The resource's URI.
        uri: String = defaulted("uri", r#""""#),
        /// Its media type.
        mime_type: Option<String> = optional("mimeType"),
        /// The contents, if they are text.
        text: Option<String> = optional("text").text(),
        /// The contents in base64, if they aren't text.
        blob: Option<String> = optional("blob"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// The result of [`Request::read_resource`](crate::Request::read_resource).
    ReadResourceResult {
        /// The resource, or its parts.
        contents: Vec<ResourceContents> = outcome("contents", &[]).with_blanks(),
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

impl Resource {
    /// The resource at a URI.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self { uri: uri.into(), name: name.into(), ..Self::default() }
    }

    /// The same with a description.
    #[must_use]
    pub fn described(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// The same with a name for people.
    #[must_use]
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// The same with a media type.
    #[must_use]
    pub fn with_mime_type(self, mime_type: impl Into<String>) -> Self {
        Self { mime_type: Some(mime_type.into()), ..self }
    }
}

impl ResourceTemplate {
    /// The resources whose URIs fit a template, such as `notes://{id}`.
    pub fn new(uri_template: impl Into<String>, name: impl Into<String>) -> Self {
        Self { uri_template: uri_template.into(), name: name.into(), ..Self::default() }
    }

    /// The same with a description.
    #[must_use]
    pub fn described(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// The same with a name for people.
    #[must_use]
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: Some(title.into()), ..self }
    }

    /// The same with a media type.
    #[must_use]
    pub fn with_mime_type(self, mime_type: impl Into<String>) -> Self {
        Self { mime_type: Some(mime_type.into()), ..self }
    }
}

impl ReadResourceResult {
    /// A resource with these parts.
    pub fn new(contents: impl IntoIterator<Item = ResourceContents>) -> Self {
        Self { contents: contents.into_iter().collect(), ..Self::default() }
    }
}

impl ResourceContents {
    /// Contents that are text.
    pub fn text(uri: impl Into<String>, text: impl Into<String>) -> Self {
        Self { uri: uri.into(), text: Some(text.into()), ..Self::default() }
    }

    /// Contents that are not text, from their bytes.
    pub fn blob(uri: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self { uri: uri.into(), blob: Some(STANDARD.encode(bytes)), ..Self::default() }
    }

    /// The same with a media type.
    #[must_use]
    pub fn with_mime_type(self, mime_type: impl Into<String>) -> Self {
        Self { mime_type: Some(mime_type.into()), ..self }
    }

    /// The contents as bytes, whichever way they came.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidReply`](crate::ErrorKind::InvalidReply) if there are none, or the blob
    /// is not base64.
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>, Error> {
        // Servers in languages without optional fields send the other one empty.
        match (self.text.as_deref(), self.blob.as_deref()) {
            (None | Some(""), Some(blob)) => from_base64(blob).map(Cow::Owned),
            (Some(text), _) => Ok(Cow::Borrowed(text.as_bytes())),
            (None, None) => Err(codec::invalid_reply("the resource has neither text nor a blob")),
        }
    }
}
