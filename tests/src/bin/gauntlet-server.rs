//! The server that the server gauntlet drives: `gauntlet-server ADAPTER [--listen ADDRESS]`.
//!
//! It has no guard, limit or timeout of its own. On tokio and smol its tools are async, and on the
//! blocking adapter they are plain.

use std::env;
use std::fs::File;
use std::io::Write;
use std::process::Command;
use std::time::{Duration, Instant};

use mcp_sansio_server::model::{Implementation, Progress};
use mcp_sansio_server::{Context, EndpointConfig, Halt, Service, Topic};
use mcp_sansio_tests::Adapter;
use schemars::JsonSchema;
use serde::Deserialize;

type Failure = Box<dyn std::error::Error>;

#[derive(Deserialize, JsonSchema)]
struct Echo {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Wait {
    tag: String,
    ms: u64,
    report: Report,
}

#[derive(Deserialize, JsonSchema)]
struct Report {
    every_ms: u64,
    pad: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Big {
    tag: String,
    bytes: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Ask {
    topic: String,
}

#[derive(Deserialize, JsonSchema)]
struct Form {
    answer: String,
}

fn record(word: &str, tag: &str) {
    if let Some(path) = env::var_os("GAUNTLET_LEDGER") {
        let mut ledger = File::options().append(true).create(true).open(path).unwrap();
        ledger.write_all(format!("{word} {tag}\n").as_bytes()).unwrap();
    }
}

/// Records how a wait ended, also if it is dropped.
struct Waiting<'a> {
    tag: &'a str,
    ending: &'a str,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        record(self.ending, self.tag);
    }
}

async fn wait<F>(
    wait: Wait,
    context: Context,
    sleep: impl Fn(Duration) -> F,
) -> Result<String, Halt>
where
    F: Future<Output = Result<(), Halt>>,
{
    record("started", &wait.tag);
    let mut waiting = Waiting { tag: &wait.tag, ending: "stopped" };
    let end = Instant::now() + Duration::from_millis(wait.ms);
    let left = || end.saturating_duration_since(Instant::now());
    let (every, mut step) = (Duration::from_millis(wait.report.every_ms), 0.0);
    while context.wants_progress() && !every.is_zero() && every < left() {
        sleep(every).await?;
        step += 1.0;
        context.progress(Progress::new(step).with_message("x".repeat(wait.report.pad)));
    }
    sleep(left()).await?;
    waiting.ending = "finished";
    Ok(wait.tag.clone())
}

fn big(Big { tag, bytes }: Big) -> String {
    record("finished", &tag);
    "x".repeat(bytes)
}

fn panic() {
    panic!("as asked");
}

fn ask(Ask { topic }: Ask, context: Context) -> Result<String, Halt> {
    let Form { answer } = context.elicit("answer", &topic)?;
    Ok(format!("{topic} {answer}"))
}

fn noisy() -> Result<&'static str, Halt> {
    println!("noise");
    Command::new("sh").args(["-c", "echo noise; read line"]).status()?;
    Ok("done")
}

fn config() -> Result<EndpointConfig, Failure> {
    let mut config = EndpointConfig::new(Implementation::new("gauntlet-server", "1.0.0"));
    if let Ok(ms) = env::var("GAUNTLET_IDLE_MS") {
        config = config.session_timeout(Duration::from_millis(ms.parse()?));
    }
    if let Ok(limit) = env::var("GAUNTLET_MAX_SESSIONS") {
        config = config.max_sessions(limit.parse()?);
    }
    if let Ok(key) = env::var("GAUNTLET_KEY") {
        config = config.key(key)?;
    }
    Ok(config)
}

fn service(adapter: Adapter) -> Result<Service, Failure> {
    let service = Service::with(config()?);
    if adapter == Adapter::Blocking {
        service.tool("echo", "Returns the text", |Echo { text }| text)?;
        service.tool("panic", "Panics", panic)?;
        service.tool("wait", "Waits", |arguments: Wait, context: Context| {
            let sleep = |time| std::future::ready(context.blocking_sleep(time));
            smol::future::block_on(wait(arguments, context.clone(), sleep))
        })?;
    } else {
        let sleep = move |time| async move {
            match adapter {
                Adapter::Tokio => tokio::time::sleep(time).await,
                _ => _ = smol::Timer::after(time).await,
            }
            Ok(())
        };
        service.tool("echo", "Returns the text", async |Echo { text }| text)?;
        service.tool("panic", "Panics", async || panic())?;
        service
            .tool("wait", "Waits", move |it: Wait, context: Context| wait(it, context, sleep))?;
    }
    service.tool("big", "Returns many bytes", big)?;
    service.tool("ask", "Asks the user", ask)?;
    service.tool("noisy", "Prints, and runs a child", noisy)?;
    service.tool("announce", "Announces a change of tools", |context: Context| {
        context.announce(Topic::Tools);
        "done"
    })?;
    service.tool("caller", "Returns the header X-Caller", |context: Context| {
        context.header("X-Caller").unwrap_or_default().to_owned()
    })?;
    Ok(service)
}

fn main() -> Result<(), Failure> {
    mcp_sansio_tests::serve(service)
}
