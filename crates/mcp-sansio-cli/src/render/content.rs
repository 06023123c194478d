//! Content blocks: text as it is, and a line for anything else.

use std::path::PathBuf;

use mcp_sansio_blocking::model::{
    CallToolResult, Content, GetPromptResult, MediaContent, ResourceContents,
};
use mcp_sansio_blocking::{Error, Json};
use serde::Serialize;

use super::{indent, member};
use crate::cli::Save;
use crate::escape;
use crate::failure::{Failure, Outcome};
use crate::save::Folder;

/// The text of one result. With a folder, its files are saved along the way. No block costs another.
#[derive(Default)]
pub(crate) struct Page {
    folder: Option<Folder>,
    blocks: usize,
    pub(crate) text: String,
    pub(crate) saved: Vec<PathBuf>,
    /// Why blocks that were to be saved are not. Each of those is in the text instead.
    pub(crate) flaws: Vec<Failure>,
    pub(crate) has_unsaved: bool,
    pub(crate) has_unshown_structure: bool,
}

impl Page {
    pub(crate) fn new(save: &Save) -> Outcome<Self> {
        let folder = save.folder.as_deref().map(Folder::create).transpose()?;
        Ok(Self { folder, ..Self::default() })
    }

    pub(crate) fn tool_result(&mut self, result: &CallToolResult) {
        result.content.iter().for_each(|block| self.block(block));
        match (&result.structured_content, &*result.text()) {
            // What a server has put under names of its own is then all that there is to show.
            (None, "") if self.text.trim().is_empty() && !result.extra.is_empty() => {
                self.push_json(&result.extra);
            }
            (None, _) => {}
            (Some(structured), "") => self.push(&indent(&structured.to_string())),
            (Some(structured), _) if structured.as_bytes() == b"null" => {}
            (Some(structured), text) => self.has_unshown_structure = !says(text, structured),
        }
    }

    pub(crate) fn prompt(&mut self, prompt: &GetPromptResult) {
        for message in &prompt.messages {
            let gap = if self.text.is_empty() { "" } else { "\n" };
            self.push(&format!("{gap}{}:", escape::line(message.role.as_str())));
            self.block(&message.content);
        }
    }

    pub(crate) fn contents(&mut self, contents: &[ResourceContents]) {
        for resource in contents {
            self.blocks += 1;
            self.resource(resource);
        }
    }

    fn resource(&mut self, resource: &ResourceContents) {
        let (media_type, has_blob) = (resource.mime_type.as_deref(), resource.blob.is_some());
        let text = resource.text.as_deref().filter(|text| !(text.is_empty() && has_blob));
        match text {
            Some(text) if self.folder.is_none() => self.push(text),
            _ => {
                let media_type = media_type.or(text.map(|_| "text/plain"));
                self.file("resource", media_type, resource.bytes().as_deref(), resource);
            }
        }
    }

    fn block(&mut self, block: &Content) {
        self.blocks += 1;
        let mut media = |kind, media: &MediaContent| {
            self.file(kind, Some(&media.mime_type), media.bytes().as_deref(), block)
        };
        match block {
            Content::Image(image) => media("image", image),
            Content::Audio(audio) => media("audio", audio),
            Content::Resource(embedded) => self.resource(&embedded.resource),
            Content::Text(block) => self.push(&block.text),
            Content::ResourceLink(link) => {
                self.push(&escape::line(&format!("[link: {}] {}", link.uri, link.name)))
            }
            Content::Other(json) => self.push(&indent(&json.to_string())),
            other => self.push_json(other),
        }
    }

    fn file(
        &mut self,
        kind: &'static str,
        media_type: Option<&str>,
        bytes: Result<&[u8], &Error>,
        block: &(impl Serialize + std::fmt::Debug),
    ) {
        let size = bytes.map_or_else(ToString::to_string, |bytes| format!("{} bytes", bytes.len()));
        self.push(&escape::line(&format!("[{kind}: {}, {size}]", media_type.unwrap_or("binary"))));
        let Some(folder) = &mut self.folder else {
            self.has_unsaved = true;
            return;
        };
        let bytes = bytes.map_err(|cause| Failure::from(cause.clone()));
        match bytes.and_then(|bytes| folder.save(kind, media_type, bytes)) {
            Ok(path) => self.saved.push(path),
            Err(mut flaw) => {
                let (number, cause) = (self.blocks, &flaw.message);
                flaw.message = format!("block {number} ({kind}) is printed, not saved: {cause}");
                self.flaws.push(flaw);
                self.push_json(block);
            }
        }
    }

    /// Only a member that is not JSON keeps a block from being encoded.
    fn push_json(&mut self, block: &(impl Serialize + std::fmt::Debug)) {
        let json = Json::encode(block);
        self.push(&json.map_or_else(|_| format!("{block:?}"), |json| indent(&json.to_string())));
    }

    fn push(&mut self, text: &str) {
        self.text.extend([text, if text.ends_with('\n') { "" } else { "\n" }]);
    }
}

/// Whether the text is the structured content over again. Python's servers wrap a plain value.
fn says(text: &str, structured: &Json) -> bool {
    let (laid_out, whole) = (indent(text), indent(&structured.to_string()));
    let wrapped = member(structured, "result")
        .filter(|result| indent(&format!(r#"{{"result":{result}}}"#)) == whole);
    laid_out == whole
        || wrapped.is_some_and(|result| {
            result.decode::<String>().is_ok_and(|it| it == text)
                || indent(&result.to_string()) == laid_out
        })
}
