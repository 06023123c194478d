//! A shell command that prints headers.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use crate::document::{self, Value};
use crate::environment::words;
use crate::hosts::{Inherits, Scope};
use crate::keys::Keys;
use crate::lists::Listed;
use crate::text;

/// As in Claude Code and Codex.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_MIB: u64 = 1;
/// Helpers are there for tokens that don't last, but can be too slow to run for each request.
const KEPT_FOR: Duration = Duration::from_secs(60);
/// Requests that waited for a run share its failure, rather than each wait for one of its own.
const FAILURE_KEPT_FOR: Duration = Duration::from_secs(1);

type Headers = Vec<(String, String)>;

struct Run {
    outcome: Result<Headers, String>,
    stale_at: Instant,
}

/// An entry's `headersHelper`: a shell command that prints a JSON object of headers.
#[derive(Clone)]
pub struct HeaderHelper {
    key: String,
    line: String,
    directory: PathBuf,
    env: BTreeMap<OsString, OsString>,
    omitted: Vec<String>,
    last: Arc<Mutex<Option<Run>>>,
}

impl HeaderHelper {
    pub(crate) fn read(
        keys: &mut Keys<'_>,
        listed: &Listed,
        url: &str,
    ) -> Result<Option<Self>, String> {
        let Some((key, line)) = keys.take(&["headersHelper", "http_headers_helper"]) else {
            return Ok(None);
        };
        // Its variables are left to the shell, so that no value becomes part of the command.
        let line = line.text().ok_or_else(|| format!("{key:?} must be a string"))?.to_owned();
        let (mut env, secrets) = keys.environment.pass_on(Inherits::All, &[]);
        // Claude Code keeps secrets only from the helper that a project or a plugin brings along.
        let is_users = keys.place.scope == Scope::User;
        let used: HashSet<_> = words(&line).collect();
        if is_users && keys.host.inherits == Inherits::All {
            let value = |name: &String| Some((name.into(), keys.environment.get(name)?.into()));
            env.extend(secrets.iter().filter_map(value));
        } else if let Some(name) = secrets.iter().find(|name| used.contains(name.as_str())) {
            keys.warn(format!("{key:?} doesn't get the secret {name}; have it read a file"));
        }
        let url = if is_users { url.into() } else { keys.secrets().hide(url) };
        let about =
            [("CLAUDE_CODE_MCP_SERVER_NAME", &listed.name), ("CLAUDE_CODE_MCP_SERVER_URL", &url)];
        env.extend(about.map(|(name, value)| (name.into(), value.into())));
        env.extend(keys.set_by_host().map(|(name, value)| (name.into(), value.into())));
        // Otherwise whichever folder the user is in could supply the script.
        let own = keys.host.helper_folder.filter(|_| !listed.is_local);
        let own = own.and_then(|folder| keys.place.in_home(folder));
        let own = own.and_then(|it| it.ancestors().find(|it| it.is_dir()).map(PathBuf::from));
        let (directory, is_blank) =
            (own.unwrap_or_else(|| keys.place.base.clone()), line.trim().is_empty());
        let helper = Self { key, line, directory, env, omitted: Vec::new(), last: Arc::default() };
        Ok((!is_blank).then_some(helper))
    }

    pub(crate) fn omit(&mut self, name: &str) {
        self.omitted.push(name.into());
    }

    /// Runs the command, for up to 10 s, unless it has given headers within the last minute.
    ///
    /// # Errors
    /// If it fails, or prints anything else. The message quotes nothing that it printed.
    pub fn headers(&self) -> Result<Vec<(String, String)>, String> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|run| run.stale_at <= Instant::now());
        let run = last.get_or_insert_with(|| {
            let outcome = self.run();
            let kept_for = if outcome.is_ok() { KEPT_FOR } else { FAILURE_KEPT_FOR };
            Run { outcome, stale_at: Instant::now() + kept_for }
        });
        let mut headers = run.outcome.clone().map_err(|cause| format!("{:?} {cause}", self.key))?;
        headers.retain(|(name, _)| !self.omitted.iter().any(|it| it.eq_ignore_ascii_case(name)));
        Ok(headers)
    }

    fn run(&self) -> Result<Headers, String> {
        let mut command = shell(&self.line);
        command.current_dir(&self.directory).env_clear().envs(&self.env);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|cause| format!("can't be started: {cause}"))?;
        let output = output(&mut child);
        // Neither does anything to a child that has exited.
        let _ = (child.kill(), child.wait());

        let flaw = || "did not print a JSON object of strings".to_owned();
        let Ok(Value::Table(members)) = document::json(&output?) else { return Err(flaw()) };
        let header = |(name, value): (String, Value)| Some((name, value.text()?.to_owned()));
        members.into_iter().map(header).collect::<Option<_>>().ok_or_else(flaw)
    }
}

impl fmt::Debug for HeaderHelper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HeaderHelper").finish_non_exhaustive()
    }
}

/// All that a child prints, if it succeeds in time.
fn output(child: &mut Child) -> Result<String, String> {
    let (began, late) = (Instant::now(), || format!("took longer than {TIME_LIMIT:?}"));
    let ((tell, told), stdout) = (mpsc::channel(), child.stdout.take().ok_or("has no stdout")?);
    let reading =
        thread::Builder::new().spawn(move || tell.send(text::take(stdout, MAX_OUTPUT_MIB)));
    reading.map_err(|cause| format!("can't be read: {cause}"))?;
    let output = told.recv_timeout(TIME_LIMIT).map_err(|_| late())?;
    let output = output.map_err(|cause| format!("has output that can't be read: {cause}"))?;
    while began.elapsed() < TIME_LIMIT {
        match child.try_wait().map_err(|cause| format!("was lost: {cause}"))? {
            Some(status) if status.success() => return Ok(output),
            Some(status) => return Err(format!("ended with {status}")),
            None => thread::sleep(Duration::from_millis(2)),
        }
    }
    Err(late())
}

#[cfg(not(windows))]
fn shell(line: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    use std::os::windows::process::CommandExt;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    let mut command = Command::new("cmd");
    command.creation_flags(CREATE_NO_WINDOW);
    // With `/s`, cmd takes off the outer quotes and leaves all others.
    command.args(["/d", "/s", "/c"]).raw_arg(format!("\"{line}\""));
    command
}
