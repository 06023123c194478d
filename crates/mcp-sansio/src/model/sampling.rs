//! A server's requests to the host's language model.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::codec::{Field, ReadError, Reader, open_enum, record};
use super::{Content, Members, Role, Tool, content};
use crate::base::Json;

record! {
    /// A request for the next message of a conversation.
    CreateMessageRequest {
        /// The conversation so far.
        messages: Vec<SamplingMessage> = required("messages").whole(),
        /// The most tokens to sample. The specification requires it, but not every server sends it.
        max_tokens: Option<u64> = optional("maxTokens"),
        /// The system prompt that the server would like.
        system_prompt: Option<String> = optional("systemPrompt"),
        /// The kind of model that the server would like.
        model_preferences: Option<ModelPreferences> = optional("modelPreferences"),
        /// Which servers' context to add to the prompt.
        include_context: IncludeContext = optional("includeContext"),
        /// The sampling temperature.
        temperature: Option<f64> = optional("temperature"),
        /// Texts at which to stop.
        stop_sequences: Vec<String> = optional("stopSequences"),
        /// Settings for the model's provider.
        metadata: Option<Json> = optional("metadata").object(),
        /// The tools that the model may ask for. The server runs them.
        tools: Vec<Tool> = optional("tools"),
        /// Whether the model must ask for one.
        tool_choice: Option<ToolChoice> = optional("toolChoice"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// One message of a conversation.
    SamplingMessage {
        /// Who says it.
        role: Role = defaulted("role", r#""user""#),
        /// What is said.
        content: MessageContent = required("content").whole(),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// The answer to a [`CreateMessageRequest`].
    CreateMessageResult {
        /// Who says it.
        role: Role = defaulted("role", r#""assistant""#),
        /// What is said.
        content: MessageContent = required("content").whole(),
        /// The name of the model that was sampled.
        model: String = defaulted("model", r#""""#),
        /// Why sampling stopped.
        stop_reason: Option<StopReason> = optional("stopReason"),
        /// The `_meta` member.
        meta: Members = optional("_meta"),
    }
}

record! {
    /// What a server values in a model. Each priority is from 0 to 1.
    ModelPreferences {
        /// Models that would suit, best first.
        hints: Vec<ModelHint> = optional("hints"),
        /// How much a low cost matters.
        cost_priority: Option<f64> = optional("costPriority"),
        /// How much speed matters.
        speed_priority: Option<f64> = optional("speedPriority"),
        /// How much capability matters.
        intelligence_priority: Option<f64> = optional("intelligencePriority"),
    }
}

record! {
    /// A model that would suit.
    ModelHint {
        /// Any part of its name.
        name: Option<String> = optional("name"),
    }
}

record! {
    /// How a model is to use its tools.
    ToolChoice {
        /// Whether it must ask for one.
        mode: ToolChoiceMode = optional("mode"),
    }
}

open_enum! {
    /// Whether a model must ask for a tool.
    ToolChoiceMode {
        /// It decides.
        #[default]
        Auto = "auto",
        /// It must.
        Required = "required",
        /// It must not.
        None = "none",
    }
}

open_enum! {
    /// Which servers' context to add to a prompt.
    IncludeContext {
        /// No server's.
        #[default]
        None = "none",
        /// That of the server that asks.
        ThisServer = "thisServer",
        /// That of every server of the host.
        AllServers = "allServers",
    }
}

open_enum! {
    /// Why sampling stopped.
    StopReason {
        /// The model had finished.
        #[default]
        EndTurn = "endTurn",
        /// It wrote a stop sequence.
        StopSequence = "stopSequence",
        /// It reached the limit on tokens.
        MaxTokens = "maxTokens",
        /// It asks for tools.
        ToolUse = "toolUse",
    }
}

impl CreateMessageRequest {
    /// Asks for at most `max_tokens` in reply to these messages.
    pub fn new(messages: impl IntoIterator<Item = SamplingMessage>, max_tokens: u64) -> Self {
        let (messages, max_tokens) = (messages.into_iter().collect(), Some(max_tokens));
        Self { messages, max_tokens, ..Self::default() }
    }
}

impl SamplingMessage {
    /// What the person says: a [`Content`], a `Vec` of them, or a string.
    pub fn user(content: impl Into<MessageContent>) -> Self {
        Self { role: Role::User, content: content.into(), ..Self::default() }
    }

    /// What the model says.
    pub fn assistant(content: impl Into<MessageContent>) -> Self {
        Self { role: Role::Assistant, ..Self::user(content) }
    }
}

impl CreateMessageResult {
    /// What `model` said as the assistant: a [`Content`], a `Vec` of them, or a string.
    pub fn new(model: impl Into<String>, content: impl Into<MessageContent>) -> Self {
        let (model, content) = (model.into(), content.into());
        Self { role: Role::Assistant, content, model, ..Self::default() }
    }

    /// The same answer with the reason that sampling stopped.
    #[must_use]
    pub fn stopped(self, reason: StopReason) -> Self {
        Self { stop_reason: Some(reason), ..self }
    }
}

/// The blocks of a sampled message. It dereferences to a `Vec` of them.
///
/// A single block is written bare, as revisions before 2025-11-25 require, unless it came in a list.
#[derive(Clone, Debug, Default)]
pub struct MessageContent {
    blocks: Vec<Content>,
    came_as_list: bool,
}

impl MessageContent {
    /// The blocks of text, with a line break between them.
    pub fn text(&self) -> Cow<'_, str> {
        content::text_of(&self.blocks)
    }
}

impl From<Vec<Content>> for MessageContent {
    fn from(blocks: Vec<Content>) -> Self {
        Self { blocks, came_as_list: false }
    }
}

impl From<Content> for MessageContent {
    fn from(block: Content) -> Self {
        vec![block].into()
    }
}

impl From<String> for MessageContent {
    fn from(text: String) -> Self {
        Content::text(text).into()
    }
}

impl From<&str> for MessageContent {
    fn from(text: &str) -> Self {
        Content::text(text).into()
    }
}

impl Deref for MessageContent {
    type Target = Vec<Content>;

    fn deref(&self) -> &Vec<Content> {
        &self.blocks
    }
}

impl DerefMut for MessageContent {
    fn deref_mut(&mut self) -> &mut Vec<Content> {
        &mut self.blocks
    }
}

impl PartialEq for MessageContent {
    fn eq(&self, other: &Self) -> bool {
        self.blocks == other.blocks
    }
}

impl Field for MessageContent {
    fn read(reader: &mut Reader<'_>) -> Result<Self, ReadError> {
        if reader.peek() == Some(b'[') {
            Vec::read(reader).map(|blocks| Self { blocks, came_as_list: true })
        } else {
            Content::read(reader).map(Self::from)
        }
    }

    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.blocks[..] {
            [block] if !self.came_as_list => block.write(serializer),
            _ => self.blocks.write(serializer),
        }
    }
}

impl Serialize for MessageContent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.blocks[..] {
            [block] if !self.came_as_list => block.serialize(serializer),
            blocks => blocks.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for MessageContent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (json, source) = Json::load(deserializer)?;
        let load = |block| Content::load(block, source).map_err(de::Error::custom);
        match json.decode::<Vec<Json>>() {
            Ok(list) => {
                let blocks = list.iter().map(load).collect::<Result<_, _>>()?;
                Ok(Self { blocks, came_as_list: true })
            }
            Err(_) => load(&json).map(Self::from),
        }
    }
}
