//! Handlers that ask. None of them knows which revision its client speaks.

use mcp_sansio_server::model::{CreateMessageRequest, ElicitRequest, Prompt, SamplingMessage};
use mcp_sansio_server::{Context, Error, Halt, Questions, Service, Value, json};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

pub(crate) fn ask_name(context: &Context, key: &str) -> Result<String, Halt> {
    context.elicit(key, "Who are you?").map(|Name { name }| name)
}

fn sampling(text: &str) -> CreateMessageRequest {
    CreateMessageRequest::new([SamplingMessage::user(text)], 100)
}

fn sample(context: &Context, key: &str, text: &str) -> Result<String, Halt> {
    Ok(context.sample(key, &sampling(text))?.content.text().into())
}

fn roots(context: &Context) -> Result<String, Halt> {
    let uris: Vec<_> = context.roots("client_roots")?.into_iter().map(|root| root.uri).collect();
    Ok(uris.join(", "))
}

fn form(message: &str, properties: Value) -> ElicitRequest {
    ElicitRequest::form(message, json!({"type": "object", "properties": properties}))
}

/// Says what the user did with a form.
pub(crate) fn show(context: &Context, key: &str, properties: Value) -> Result<String, Halt> {
    let answer = context.elicit_with(key, &form("Please fill this in.", properties))?;
    Ok(format!("{}: {}", answer.action, answer.content.unwrap_or_default()))
}

pub(crate) fn add_forms(service: &Service) -> Result<(), Error> {
    #[derive(Deserialize, JsonSchema)]
    struct Sample {
        prompt: String,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Elicit {
        message: String,
    }

    #[derive(Deserialize, JsonSchema)]
    struct Account {
        username: String,
        email: String,
    }

    service.tool("test_sampling", "Asks the model", |Sample { prompt }, context: Context| {
        sample(&context, "reply", &prompt)
    })?;
    service.tool("test_elicitation", "Asks the user", |Elicit { message }, context: Context| {
        let account = context.try_elicit("account", message)?;
        Ok::<_, Halt>(
            account.map_or("nobody".into(), |Account { username, email }| {
                format!("{username} <{email}>")
            }),
        )
    })?;
    service.tool("test_elicitation_sep1034_defaults", "Shows defaults", |context: Context| {
        let fields = json!({
            "name": {"type": "string", "default": "John Doe"},
            "age": {"type": "integer", "default": 30},
            "score": {"type": "number", "default": 95.5},
            "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
            "verified": {"type": "boolean", "default": true},
        });
        show(&context, "defaults", fields)
    })?;
    service.tool("test_elicitation_sep1330_enums", "Shows choices", |context: Context| {
        let values = |stem: &str| [1, 2, 3].map(|number| format!("{stem}{number}"));
        let titled = values("value").map(|it| json!({"const": it, "title": it.to_uppercase()}));
        let plain = json!({"type": "string", "enum": values("option")});
        let fields = json!({
            "untitledSingle": plain,
            "titledSingle": {"type": "string", "oneOf": titled},
            "legacyEnum": {"type": "string", "enum": values("opt"), "enumNames": values("Option ")},
            "untitledMulti": {"type": "array", "items": plain},
            "titledMulti": {"type": "array", "items": {"anyOf": titled}},
        });
        show(&context, "choices", fields)
    })?;
    Ok(())
}

fn with_state(context: Context) -> Result<&'static str, Halt> {
    context.set_state(&"asked")?;
    show(&context, "confirm", json!({"ok": {"type": "boolean"}}))?;
    let is_kept = context.state().is_some_and(|state| state.decode() == Ok("asked"));
    if is_kept { Ok("state-ok") } else { Err("the state was lost".into()) }
}

fn three_at_once(context: Context) -> Result<String, Halt> {
    let (name, greeting) =
        (ask_name(&context, "user_name"), sample(&context, "greeting", "Greet me."));
    let roots = roots(&context);
    Ok(format!("{} {}, in {}", greeting?, name?, roots?))
}

fn two_rounds(context: Context) -> Result<String, Halt> {
    let name = ask_name(&context, "step1")?;
    Ok(format!("{name}: {}", show(&context, "step2", json!({"color": {"type": "string"}}))?))
}

fn whoever_can(context: Context) -> Result<String, Halt> {
    if context.can_ask(&Questions::new().elicit("user_name", &form("", json!({})))) {
        ask_name(&context, "user_name")
    } else {
        sample(&context, "name", "Make up a name.")
    }
}

pub(crate) fn add_rounds(service: &Service) -> Result<(), Error> {
    let named = |name| format!("test_input_required_result_{name}");
    let greet =
        |context: Context| ask_name(&context, "user_name").map(|name| format!("Hello, {name}!"));
    let capital =
        |context: Context| sample(&context, "capital_question", "Name the capital of France.");
    service.tool(&named("elicitation"), "Asks the user", greet)?;
    service.tool("test_streaming_elicitation", "Asks the user", greet)?;
    service.tool(&named("sampling"), "Asks the model", capital)?;
    service.tool("test_missing_capability", "Asks the model", capital)?;
    service.tool(&named("list_roots"), "Asks for the roots", |context: Context| roots(&context))?;
    service.tool(&named("request_state"), "Keeps a state", with_state)?;
    service.tool(&named("tampered_state"), "Keeps a state", with_state)?;
    service.tool(&named("multiple_inputs"), "Asks three things", three_at_once)?;
    service.tool(&named("multi_round"), "Asks twice", two_rounds)?;
    service.tool(&named("capabilities"), "Asks whoever can answer", whoever_can)?;
    service
        .prompt(Prompt::new(named("prompt")).described("Asks the user"), |context: Context| {
            show(&context, "user_context", json!({"context": {"type": "string"}}))
        })?;
    Ok(())
}
