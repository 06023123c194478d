//! Opening a login page. Its URL is one argument of one program, and no shell ever sees it.

use std::env;
use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use mcp_sansio::{Error, ErrorKind};

use crate::Server;
use crate::sync::lock;

/// Windows' `start` is a command of its shell, so the handler of URLs is called directly.
const SYSTEM_OPENER: &str = if cfg!(windows) {
    "rundll32 url.dll,FileProtocolHandler"
} else if cfg!(target_os = "macos") {
    "open"
} else {
    "xdg-open"
};

/// Keeps a script in `$BROWSER` from opening a console. A browser's own windows are not affected.
#[cfg(windows)]
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// An opener that is still running after this long is taken to be the browser itself.
const OPENER_EXIT_WAIT: Duration = Duration::from_secs(3);

/// Browsers that outlived their logins. They are reaped at the next, so no thread waits on them.
static RUNNING: Mutex<Vec<Child>> = Mutex::new(Vec::new());

/// Tries each command in `$BROWSER`, which is a list like `$PATH`, or else the system's opener.
/// `ends_within` waits up to that long for the login to be over, and says whether it is.
pub(super) fn open(
    url: &str,
    server: &Server,
    ends_within: impl Fn(Duration) -> bool,
) -> Result<(), Error> {
    lock(&RUNNING).retain_mut(|browser| matches!(browser.try_wait(), Ok(None)));
    let choices = env::var("BROWSER").ok().filter(|choices| !choices.trim().is_empty());
    let choices = choices.as_deref().unwrap_or(SYSTEM_OPENER);
    let mut failures = Vec::new();
    for choice in choices.split(if cfg!(windows) { ';' } else { ':' }) {
        let mut command = command(choice.trim(), url);
        withhold_keys(&mut command, server);
        match run(command, &ends_within) {
            Ok(()) => return Ok(()),
            Err(cause) => failures.push(format!("{choice:?}: {cause}")),
        }
    }
    let message = format!("no browser could be opened for the login ({})", failures.join("; "));
    Err(Error::new(ErrorKind::Unauthorized, message))
}

/// A browser needs an environment that no list could name, so only the keys are taken out of it.
fn withhold_keys(command: &mut Command, server: &Server) {
    const MIN_KEY_BYTES: usize = 8;
    let holders = server.key_holders();
    for (name, value) in env::vars_os() {
        let value = value.to_str().unwrap_or_default().trim();
        let is_sent = value.len() >= MIN_KEY_BYTES && holders.iter().any(|it| it.contains(value));
        // A header can name a folder under `HOME`.
        if is_sent && !Path::new(value).is_dir() {
            command.env_remove(name);
        }
    }
}

/// `choice` is a program's path, or words among which `%s` may mark the place of the URL.
fn command(choice: &str, url: &str) -> Command {
    let mut words = choice.split_whitespace();
    let mut command;
    if Path::new(choice).is_file() {
        command = Command::new(choice);
    } else {
        command = Command::new(words.next().unwrap_or_default());
        command.args(words.map(|word| word.replace("%s", url)));
    }
    if !choice.contains("%s") {
        command.arg(url);
    }
    // The browser is to outlive a Ctrl-C, and to stay out of the host's input and output.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn run(mut command: Command, ends_within: impl Fn(Duration) -> bool) -> io::Result<()> {
    let (mut child, began) = (command.spawn()?, Instant::now());
    while began.elapsed() < OPENER_EXIT_WAIT && !ends_within(Duration::from_millis(20)) {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(io::Error::other(status.to_string())),
            None => {}
        }
    }
    if child.try_wait()?.is_none() {
        lock(&RUNNING).push(child);
    }
    Ok(())
}
