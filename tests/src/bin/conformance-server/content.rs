//! Tools, resources and prompts that only give something.

use mcp_sansio_server::model::{
    CompleteRequest, Content, Prompt, PromptMessage, Resource, ResourceContents, ResourceTemplate,
    Tool,
};
use mcp_sansio_server::{Context, Error, Halt, Service, Value, json};
use serde::Deserialize;

/// Only the start of each kind of file.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const WAV: &[u8] = b"RIFF\x04\0\0\0WAVE";

fn image() -> Content {
    Content::image(PNG, "image/png")
}

fn embedded(uri: &str) -> Content {
    Content::resource(ResourceContents::text(uri, "Some text.").with_mime_type("text/plain"))
}

pub(crate) fn add_tools(service: &Service) -> Result<(), Error> {
    service.tool("test_simple_text", "Gives text", || "Some text.")?;
    service.tool("test_image_content", "Gives an image", image)?;
    service.tool("test_audio_content", "Gives a sound", || Content::audio(WAV, "audio/wav"))?;
    service.tool("test_embedded_resource", "Gives a resource", || {
        embedded("test://embedded-resource")
    })?;
    service.tool("test_multiple_content_types", "Gives three kinds", || {
        vec![Content::text("Some text."), image(), embedded("test://mixed-content-resource")]
    })?;
    service.tool("test_error_handling", "Fails", || Err::<(), Halt>("it always does".into()))?;
    Ok(())
}

/// Tools whose schemas are the point.
pub(crate) fn add_schemas(service: &Service) -> Result<(), Error> {
    let echo = |arguments: Value| arguments.to_string();
    let text = json!({"type": "string"});
    let address = json!({"$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text}});
    let contact = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": {"address": address},
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "name": text,
            "phone": text,
            "email": text,
            "address": {"$ref": "#/$defs/address"},
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"required": ["contactMethod"], "properties": {"contactMethod": {"const": "phone"}}},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
    });
    service.tool_with(
        Tool::new("json_schema_2020_12_tool", contact).described("Takes a contact"),
        echo,
    )?;

    let region = json!({"type": "string", "x-mcp-header": "Region"});
    let routed =
        json!({"type": "object", "properties": {"region": region}, "required": ["region"]});
    service.tool_with(
        Tool::new("test_custom_headers", routed).described("Is routed by a header"),
        echo,
    )?;
    Ok(())
}

pub(crate) fn add_resources(service: &Service) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Item {
        id: String,
    }

    let resource = |name: &str, kind| {
        Resource::new(format!("test://{name}"), name)
            .described("Never changes")
            .with_mime_type(kind)
    };
    service.resource(resource("static-text", "text/plain"), || "Some text.")?;
    service.resource(resource("static-binary", "image/png"), || PNG)?;
    service.resource(resource("watched-resource", "text/plain"), || "Some text.")?;
    let items = ResourceTemplate::new("test://template/{id}/data", "items");
    service.template(items.with_mime_type("application/json"), |Item { id }| {
        json!({"id": id}).to_string()
    })?;
    Ok(())
}

pub(crate) fn add_prompts(service: &Service) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Pair {
        arg1: String,
        arg2: String,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Embed {
        resource_uri: String,
    }

    let about =
        |block| vec![PromptMessage::user(block), PromptMessage::user(Content::text("What is it?"))];
    service.prompt(Prompt::new("test_simple_prompt").described("Says hello"), || "Hello.")?;
    let pair = Prompt::new("test_prompt_with_arguments").described("Compares two things");
    service.prompt(
        pair.required("arg1", "One").required("arg2", "The other"),
        |Pair { arg1, arg2 }| format!("Compare {arg1} with {arg2}."),
    )?;
    let embed = Prompt::new("test_prompt_with_embedded_resource").described("Shows a resource");
    service.prompt(embed.required("resourceUri", "Which"), move |it: Embed| {
        about(embedded(&it.resource_uri))
    })?;
    service
        .prompt(Prompt::new("test_prompt_with_image").described("Shows an image"), move || {
            about(image())
        })?;
    service.completion(|request: CompleteRequest, _: Context| {
        let words = ["parrot", "parsley", "pear"].into_iter();
        words.filter(|word| word.starts_with(&request.argument.value)).collect::<Vec<_>>()
    })?;
    Ok(())
}
