//! Content blocks: text as it is, and a line for anything else.

use std::path::PathBuf;

use mcp_sansio_blocking::model::{CallToolResult, Content, GetPromptResult, ResourceContents};
use mcp_sansio_blocking::{Error, Json};

use super::indent;
use crate::cli::Save;
use crate::escape;
use crate::failure::Outcome;
use crate::save::Folder;

/// The text of one result. With a folder, its files are saved along the way.
pub(crate) struct Page {
    folder: Option<Folder>,
    pub(crate) text: String,
    pub(crate) saved: Vec<PathBuf>,
    pub(crate) has_unsaved: bool,
}

impl Page {
    pub(crate) fn new(save: &Save) -> Outcome<Self> {
        let folder = save.folder.as_deref().map(Folder::create).transpose()?;
        Ok(Self { folder, text: String::new(), saved: Vec::new(), has_unsaved: false })
    }

    pub(crate) fn tool_result(&mut self, result: &CallToolResult) -> Outcome {
        result.content.iter().try_for_each(|block| self.block(block))?;
        // A server that gives text as well says the same in it.
        if let (Some(structured), true) = (&result.structured_content, result.text().is_empty()) {
            self.push(&indent(&structured.to_string()));
        }
        Ok(())
    }

    pub(crate) fn prompt(&mut self, prompt: &GetPromptResult) -> Outcome {
        for message in &prompt.messages {
            let gap = if self.text.is_empty() { "" } else { "\n" };
            self.push(&format!("{gap}{}:", escape::line(message.role.as_str())));
            self.block(&message.content)?;
        }
        Ok(())
    }

    pub(crate) fn resource(&mut self, resource: &ResourceContents) -> Outcome {
        let (media_type, has_blob) = (resource.mime_type.as_deref(), resource.blob.is_some());
        let text = resource.text.as_deref().filter(|text| !(text.is_empty() && has_blob));
        match text {
            Some(text) if self.folder.is_none() => {
                self.push(text);
                Ok(())
            }
            _ => {
                let media_type = media_type.or(text.map(|_| "text/plain"));
                self.file("resource", media_type, resource.bytes().as_deref())
            }
        }
    }

    fn block(&mut self, block: &Content) -> Outcome {
        match block {
            Content::Image(image) => {
                return self.file("image", Some(&image.mime_type), image.bytes().as_deref());
            }
            Content::Audio(audio) => {
                return self.file("audio", Some(&audio.mime_type), audio.bytes().as_deref());
            }
            Content::Resource(embedded) => return self.resource(&embedded.resource),
            Content::Text(block) => self.push(&block.text),
            Content::ResourceLink(link) => {
                self.push(&escape::line(&format!("[link: {}] {}", link.uri, link.name)))
            }
            other => self.push(&indent(&Json::encode(other)?.to_string())),
        }
        Ok(())
    }

    /// Bytes that can't be decoded cost only their own block, unless they were to be saved.
    fn file(
        &mut self,
        kind: &'static str,
        media_type: Option<&str>,
        bytes: Result<&[u8], &Error>,
    ) -> Outcome {
        let size = bytes.map_or_else(ToString::to_string, |bytes| format!("{} bytes", bytes.len()));
        self.push(&escape::line(&format!("[{kind}: {}, {size}]", media_type.unwrap_or("binary"))));
        match &mut self.folder {
            Some(folder) => {
                self.saved.push(folder.save(kind, media_type, bytes.map_err(Error::clone)?)?)
            }
            None => self.has_unsaved = true,
        }
        Ok(())
    }

    fn push(&mut self, text: &str) {
        self.text.extend([text, if text.ends_with('\n') { "" } else { "\n" }]);
    }
}
