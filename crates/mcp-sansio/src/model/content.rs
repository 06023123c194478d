//! The blocks that tool results, prompts and sampled messages are made of.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

use super::binary::from_base64;
use super::codec::{self, Field, ReadError, Reader, Record, record, spells};
use super::{Annotations, Members, Resource, ResourceContents};
use crate::base::{Error, Json, Source, scan};

/// One block of content.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// Text.
    Text(TextContent),
    /// An image.
    Image(Box<MediaContent>),
    /// A sound.
    Audio(Box<MediaContent>),
    /// A resource that the client may read.
    ResourceLink(Box<Resource>),
    /// A resource with its contents.
    Resource(Box<EmbeddedResource>),
    /// A model's wish to call a tool. Only in sampling.
    ToolUse(Box<ToolUseContent>),
    /// What came of such a call. Only in sampling.
    ToolResult(Box<ToolResultContent>),
    /// A block of a kind that this crate doesn't know, or one that made no sense, as it came.
    Other(Json),
}

record! {
    /// A block of text.
    TextContent {
        /// The text.
        text: String = payload("text", r#""""#).text(),
        /// Hints on its use.
        annotations: Option<Box<Annotations>> = optional("annotations"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// An image or a sound.
    MediaContent {
        /// Its bytes, in base64.
        data: String = required("data"),
        /// Its media type.
        mime_type: String = defaulted("mimeType", r#""application/octet-stream""#),
        /// Hints on its use.
        annotations: Option<Box<Annotations>> = optional("annotations"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// A resource that comes with its contents.
    EmbeddedResource {
        /// The contents.
        resource: ResourceContents = required("resource"),
        /// Hints on its use.
        annotations: Option<Box<Annotations>> = optional("annotations"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// A model's wish to call a tool.
    ToolUseContent {
        /// What the result will refer to it by.
        id: String = required("id"),
        /// The tool's name.
        name: String = required("name"),
        /// The arguments.
        input: Json = payload("input", "{}").object(),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// What came of a tool call that a model wished for.
    ToolResultContent {
        /// The [`id`](ToolUseContent::id) of the wish.
        tool_use_id: String = required("toolUseId"),
        /// The result, for the model.
        content: Vec<Content> = payload("content", "[]").whole(),
        /// The result, for programs.
        structured_content: Option<Json> = optional("structuredContent"),
        /// Whether the tool failed.
        is_error: bool = optional("isError").whole(),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

impl Content {
    /// A block of text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(TextContent { text: text.into(), ..TextContent::default() })
    }

    /// An image, from its bytes.
    pub fn image(bytes: impl AsRef<[u8]>, mime_type: impl Into<String>) -> Self {
        Self::Image(MediaContent::boxed(bytes.as_ref(), mime_type.into()))
    }

    /// A sound, from its bytes.
    pub fn audio(bytes: impl AsRef<[u8]>, mime_type: impl Into<String>) -> Self {
        Self::Audio(MediaContent::boxed(bytes.as_ref(), mime_type.into()))
    }

    /// A link to a resource.
    pub fn link(resource: Resource) -> Self {
        Self::ResourceLink(Box::new(resource))
    }

    /// A resource with its contents.
    pub fn resource(resource: ResourceContents) -> Self {
        Self::Resource(Box::new(EmbeddedResource { resource, ..EmbeddedResource::default() }))
    }

    /// What came of the [wish](Self::tool_use) with this id.
    pub fn tool_result(id: impl Into<String>, content: impl IntoIterator<Item = Self>) -> Self {
        let (tool_use_id, content) = (id.into(), content.into_iter().collect());
        Self::ToolResult(Box::new(ToolResultContent { tool_use_id, content, ..Default::default() }))
    }

    /// A model's wish to call the tool `name` with the object `input`.
    pub fn tool_use(id: impl Into<String>, name: impl Into<String>, input: Value) -> Self {
        let (id, name, input) = (id.into(), name.into(), Json::of(&input));
        Self::ToolUse(Box::new(ToolUseContent { id, name, input, ..ToolUseContent::default() }))
    }

    /// The text, if this is a block of text.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(block) => Some(&block.text),
            _ => None,
        }
    }

    /// Gives `None`, having read nothing, for a kind that is unknown.
    fn read_known(reader: &mut Reader<'_>) -> Result<Option<Self>, ReadError> {
        const KINDS: [&str; 7] =
            ["text", "image", "audio", "resource_link", "resource", "tool_use", "tool_result"];
        let block = reader.ahead();
        let kind = if let Some(written) = kind_of(block) {
            let Some(kind) = KINDS.into_iter().find(|kind| spells(&*written, kind)) else {
                return Ok(None);
            };
            if kind != written {
                reader.repaired("has a block whose type is in the wrong case", kind);
            }
            kind
        } else {
            let is_member = |kind: &&str| member(block, kind).is_some();
            let error = reader.error("has a block with no type");
            let kind = ["text", "resource"].into_iter().find(is_member).ok_or(error)?;
            reader.report(error, format_args!("read as {kind}"));
            kind
        };
        Ok(Some(match kind {
            "text" => Self::Text(Record::read_record(reader, true)?),
            "image" => Self::Image(read_boxed(reader)?),
            "audio" => Self::Audio(read_boxed(reader)?),
            "resource_link" => Self::ResourceLink(read_boxed(reader)?),
            "resource" => Self::Resource(read_boxed(reader)?),
            "tool_use" => Self::ToolUse(read_boxed(reader)?),
            _ => Self::ToolResult(read_boxed(reader)?),
        }))
    }

    fn read_wrapped(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        let (error, mut block) = (reader.error("has a list in place of a block"), None);
        reader.items(scan::ARRAY, |reader| match block {
            None if !reader.at_null() => Self::read(reader).map(|it| block = Some(it)),
            _ => Err(error),
        })?;
        block.ok_or(error).inspect(|_| reader.report(error, format_args!("read as its one item")))
    }
}

fn kind_of(block: &[u8]) -> Option<Cow<'_, str>> {
    let kind = member(block, "type")?;
    let item = kind.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]"));
    scan::string(item.map_or(kind, <[u8]>::trim_ascii))
}

/// The value of a block's member, in any spelling of its key.
fn member<'a>(block: &'a [u8], name: &str) -> Option<&'a [u8]> {
    scan::get(block, &[name]).or_else(|| {
        let mut found = None;
        scan::members(block, |key, value| {
            if value != b"null" && scan::key_spells(key, name) {
                found.get_or_insert(value);
            }
        });
        found
    })
}

fn read_boxed<T: Record>(reader: &mut Reader<'_>) -> Result<Box<T>, ReadError> {
    T::read_record(reader, true).map(Box::new)
}

impl Field for Content {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        // Most blocks are plain text, and most servers write those alike. The benchmark's row
        // "stdio, 64 in flight" needs this short cut.
        if let Some(text) = reader.object_ending_in_string(r#"{"type":"text","text":"#) {
            return Ok(Self::text(text));
        }
        let known = reader.attempt(|reader| match reader.peek() {
            Some(b'"') => {
                reader.repaired("has a string in place of a block", "text");
                String::read(reader).map(|text| Some(Self::text(text)))
            }
            Some(b'[') => Self::read_wrapped(reader).map(Some),
            _ => Self::read_known(reader),
        });
        match known {
            Ok(Some(block)) => Ok(block),
            Ok(None) => reader.raw().map(Self::Other),
            Err(error) => {
                let block = reader.raw()?;
                scan::is_json(block.as_bytes()).then_some(()).ok_or(error)?;
                reader.report(error, format_args!("kept the block as it came"));
                Ok(Self::Other(block))
            }
        }
    }

    fn write<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(block) => block.write_record(Some("text"), to),
            Self::Image(block) => block.write_record(Some("image"), to),
            Self::Audio(block) => block.write_record(Some("audio"), to),
            Self::ResourceLink(block) => block.write_record(Some("resource_link"), to),
            Self::Resource(block) => block.write_record(Some("resource"), to),
            Self::ToolUse(block) => block.write_record(Some("tool_use"), to),
            Self::ToolResult(block) => block.write_record(Some("tool_result"), to),
            Self::Other(block) => block.write(to),
        }
    }
}

/// An empty block of text.
impl Default for Content {
    fn default() -> Self {
        Self::Text(TextContent::default())
    }
}

/// The `type` of the wrapping in which a block that lacks one is written, if it stands alone. Without
/// that it couldn't be told from any other value, and `tag` and `flatten` would need an object.
const UNTYPED: &str = "mcp-sansio/untyped";

fn written_kind(block: &Json) -> Option<Cow<'_, str>> {
    scan::get_string(block.as_bytes(), &["type"])
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self::Other(block) = self else { return self.write(to) };
        if written_kind(block).is_some_and(|kind| kind != UNTYPED) {
            return block.serialize(to);
        }
        let mut wrapping = to.serialize_map(Some(2))?;
        wrapping.serialize_entry("type", UNTYPED)?;
        wrapping.serialize_entry("block", block)?;
        wrapping.end()
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (json, source) = Json::load(deserializer)?;
        Self::load(&json, source).map_err(de::Error::custom)
    }
}

impl Content {
    /// Reads a block that stands alone.
    pub(super) fn load(json: &Json, source: Source) -> Result<Self, String> {
        let (kind, text) = (written_kind(json), json.as_bytes());
        match (kind.as_deref(), scan::get(text, &["block"])) {
            (Some(UNTYPED), Some(block)) => Ok(Self::Other(Json(json.0.slice_ref(block)))),
            (None, _) if source == Source::Buffered => Err("Content has no type".into()),
            _ => codec::load("Content", json, source),
        }
    }
}

impl MediaContent {
    fn boxed(bytes: &[u8], mime_type: String) -> Box<Self> {
        Box::new(Self { data: STANDARD.encode(bytes), mime_type, ..Self::default() })
    }

    /// Its bytes.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidReply`](crate::ErrorKind::InvalidReply) if `data` is not base64.
    pub fn bytes(&self) -> Result<Vec<u8>, Error> {
        from_base64(&self.data)
    }
}

/// The blocks of text, with a line break between them. A single one isn't copied.
pub(super) fn text_of(blocks: &[Content]) -> Cow<'_, str> {
    let mut texts = blocks.iter().filter_map(Content::as_text);
    let mut all = Cow::Borrowed(texts.next().unwrap_or_default());
    for text in texts {
        all.to_mut().extend(["\n", text]);
    }
    all
}
