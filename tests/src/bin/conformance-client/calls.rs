//! The calls that each scenario waits for.

use mcp_sansio_client::model::Tool;
use mcp_sansio_client::{Blocking, Client, Value, json};

use crate::{Outcome, Scenario};

pub(crate) fn make(client: &Client<Blocking>, scenario: &Scenario) -> Outcome {
    let capabilities = client.connect()?.capabilities;
    let tools = client.list_tools()?.tools;
    for (name, arguments) in tool_calls(scenario, &tools)? {
        client.call_tool(name, arguments)?;
    }
    if capabilities.resources.is_some() {
        for resource in client.list_resources()?.resources {
            client.read_resource(&resource.uri)?;
        }
    }
    if capabilities.prompts.is_some() {
        for prompt in client.list_prompts()?.prompts {
            client.get_prompt(&prompt.name, ())?;
        }
    }
    Ok(())
}

/// Each call's tool and arguments. Unless the scenario needs something else, that is every tool
/// that was listed, which shows the suite the ones that the library left out.
fn tool_calls<'a>(scenario: &'a Scenario, tools: &'a [Tool]) -> Outcome<Vec<(&'a str, Value)>> {
    let each_tool =
        |arguments: Value| tools.iter().map(move |tool| (&*tool.name, arguments.clone()));
    Ok(match &*scenario.name {
        "tools_call" => each_tool(json!({"a": 2, "b": 3})).collect(),
        "http-invalid-tool-headers" => each_tool(json!({"region": "eu-west1"})).collect(),
        "http-custom-headers" => {
            let calls = scenario.context["toolCalls"].as_array().ok_or("no toolCalls are given")?;
            let named = |call: &'a Value| Some((call["name"].as_str()?, call["arguments"].clone()));
            calls.iter().map(named).collect::<Option<_>>().ok_or("a tool call has no name")?
        }
        "json-schema-2020-12-preservation" => {
            let tool = tools.iter().find(|tool| tool.name == "json_schema_2020_12_tool");
            let schema = &tool.ok_or("the tool whose schema to echo is not listed")?.input_schema;
            vec![("json_schema_echo", json!({"schema": schema}))]
        }
        // Its server lists a tool, and has no `tools/call`.
        "json-schema-ref-no-deref" => Vec::new(),
        _ => each_tool(json!({})).collect(),
    })
}
