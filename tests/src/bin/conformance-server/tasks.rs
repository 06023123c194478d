//! Tools that run as tasks.

use std::time::Duration;

use mcp_sansio_server::model::{TaskSupport, Tool};
use mcp_sansio_server::{Context, Error, Halt, Service, Value, json, schema_of};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::questions::{ask_name, show};

#[derive(Deserialize, JsonSchema)]
struct Greet {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Compute {
    seconds: f64,
}

fn compute(Compute { seconds }: Compute, context: Context) -> Result<&'static str, Halt> {
    context.blocking_sleep(Duration::try_from_secs_f64(seconds)?)?;
    Ok("computed")
}

fn fail(context: Context) -> Result<(), Halt> {
    context.blocking_sleep(Duration::from_secs(1))?;
    Err("it always does".into())
}

fn crash() {
    panic!("it always does");
}

fn confirm(context: &Context, key: &str) -> Result<String, Halt> {
    show(context, key, json!({"confirm": {"type": "boolean"}}))
}

fn confirm_twice(context: Context) -> Result<String, Halt> {
    let (first, second) = (confirm(&context, "first"), confirm(&context, "second"));
    Ok(format!("{} and {}", first?, second?))
}

fn ask_then_work(context: Context) -> Result<String, Halt> {
    let name = ask_name(&context, "user_name")?;
    context.detach();
    Ok(format!("Hello, {name}!"))
}

pub(crate) fn add(service: &Service) -> Result<(), Error> {
    use TaskSupport::{Optional, Required};
    let task = |name: &str, schema: Value, support| {
        Tool::new(name, schema).described("Runs as a task").with_task_support(support)
    };
    let anything = || json!({"type": "object"});
    service.tool("greet", "Is never a task", |Greet { name }| format!("Hello, {name}!"))?;
    service.tool_with(task("slow_compute", schema_of::<Compute>(), Optional), compute)?;
    service.tool_with(task("failing_job", anything(), Required), fail)?;
    service.tool_with(task("protocol_error_job", anything(), Optional), crash)?;
    service.tool_with(task("confirm_delete", anything(), Optional), |it: Context| {
        confirm(&it, "delete")
    })?;
    service.tool_with(task("multi_input", anything(), Optional), confirm_twice)?;
    service.late_task(task("test_tool_with_task", anything(), Required), ask_then_work)?;
    Ok(())
}
