//! What a handler can give.

use std::error::Error;
use std::iter;

use mcp_sansio::model::{
    CallToolResult, CompleteResult, Content, GetPromptResult, PromptMessage, ReadResourceResult,
    ResourceContents,
};
use mcp_sansio::server::Outcome;
use mcp_sansio::{Json, RpcError};
use serde_json::Value;

/// Ends a handler's turn early: with a failure, with questions, or with any other [`Outcome`].
///
/// `?` makes one of any error or string. Its message and its causes go to the client as
/// [`Outcome::Failed`], and an [`RpcError`] goes whole. It is no `Error` itself, so that questions
/// can't be taken for a failure on their way out.
#[derive(Debug)]
pub struct Halt(pub Outcome);

impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for Halt {
    fn from(error: E) -> Self {
        let error: Box<dyn Error> = match error.into().downcast::<RpcError>() {
            Ok(error) => return Self(Outcome::Error(*error)),
            Err(error) => error,
        };
        let mut reason = error.to_string();
        for cause in iter::successors(error.source(), |&it| it.source()).map(|it| it.to_string()) {
            // Some errors quote their cause already.
            if !reason.contains(&cause) {
                reason.extend([": ", &cause]);
            }
        }
        Self(Outcome::Failed(reason))
    }
}

/// A result for programs. From a tool it is structured content, and the type gives the output schema.
///
/// That takes the feature `schemars`. Without it, give a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structured<T>(pub T);

/// What a handler can give where the protocol wants a `K`.
///
/// | For | `K` | Also |
/// |---|---|---|
/// | a tool | [`CallToolResult`] | text, a number, a `bool`, `()`, [`Content`] or a `Vec` of it, [`Structured`], [`Value`] |
/// | a prompt | [`GetPromptResult`] | text, which the user says, or a `Vec` of [`PromptMessage`] |
/// | a resource | [`ReadResourceResult`] | text, `Vec<u8>`, [`ResourceContents`], or [`Structured`] or [`Value`] as JSON text |
/// | completion | [`CompleteResult`] | `Vec<String>` |
/// | a method | [`Json`] | `()`, [`Structured`], [`Value`] |
///
/// Any handler can give an [`Outcome`], a `Result` whose error makes a [`Halt`], or, if it is for a
/// resource, an `Option` whose `None` says that there is no such thing.
#[diagnostic::on_unimplemented(note = "to give a type of your own, wrap it in `Structured`")]
pub trait Reply<K> {
    /// The result, or why there is none.
    fn into_result(self) -> Result<K, Halt>;

    /// The JSON Schema of a tool's structured content.
    fn output_schema() -> Option<Value> {
        None
    }
}

impl<K, T: Reply<K>, E: Into<Halt>> Reply<K> for Result<T, E> {
    fn into_result(self) -> Result<K, Halt> {
        self.map_err(Into::into)?.into_result()
    }

    fn output_schema() -> Option<Value> {
        T::output_schema()
    }
}

impl<K> Reply<K> for Outcome {
    fn into_result(self) -> Result<K, Halt> {
        Err(Halt(self))
    }
}

impl<T: Reply<ReadResourceResult>> Reply<ReadResourceResult> for Option<T> {
    fn into_result(self) -> Result<ReadResourceResult, Halt> {
        self.ok_or(Halt(Outcome::NotFound))?.into_result()
    }
}

#[cfg(feature = "schemars")]
impl<T: serde::Serialize + schemars::JsonSchema> Reply<CallToolResult> for Structured<T> {
    fn into_result(self) -> Result<CallToolResult, Halt> {
        Ok(CallToolResult::from_structured(Json::encode(&self.0)?))
    }

    fn output_schema() -> Option<Value> {
        Some(crate::schema::output_schema_of::<T>())
    }
}

impl<T: serde::Serialize> Reply<ReadResourceResult> for Structured<T> {
    fn into_result(self) -> Result<ReadResourceResult, Halt> {
        serde_json::to_string(&self.0)?.into_result()
    }
}

impl<T: serde::Serialize> Reply<Json> for Structured<T> {
    fn into_result(self) -> Result<Json, Halt> {
        Ok(Json::encode(&self.0)?)
    }
}

macro_rules! replies {
    ($($kind:ty { $($($given:ty),+ => |$it:pat_param| $result:expr;)+ })+) => {$($($(
        impl Reply<$kind> for $given {
            fn into_result(self) -> Result<$kind, Halt> {
                let $it = self;
                Ok($result)
            }
        }
    )+)+)+};
}

replies! {
    CallToolResult {
        CallToolResult => |result| result;
        String, &str => |text| CallToolResult::new([Content::text(text)]);
        bool, f32, f64, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
            => |value| CallToolResult::new([Content::text(value.to_string())]);
        () => |()| CallToolResult::new([]);
        Content => |block| CallToolResult::new([block]);
        Vec<Content> => |blocks| CallToolResult::new(blocks);
        Value => |value| CallToolResult::from_structured(Json::encode(&value)?);
    }
    GetPromptResult {
        GetPromptResult => |result| result;
        String, &str => |text| GetPromptResult::new([PromptMessage::user(Content::text(text))]);
        Vec<PromptMessage> => |messages| GetPromptResult::new(messages);
    }
    ReadResourceResult {
        ReadResourceResult => |result| result;
        String, &str => |text| ReadResourceResult::new([ResourceContents::text("", text)]);
        Vec<u8>, &[u8] => |bytes| ReadResourceResult::new([ResourceContents::blob("", bytes)]);
        ResourceContents => |contents| ReadResourceResult::new([contents]);
        Value => |value| Structured(value).into_result()?;
    }
    CompleteResult {
        CompleteResult => |result| result;
        Vec<String>, Vec<&str> => |values| CompleteResult::new(values);
    }
    Json {
        Json => |result| result;
        () => |()| Json::default();
        Value => |value| Json::encode(&value)?;
    }
}
