//! Why the command failed, and the exit code that says so.

use std::io;
use std::path::Path;

use mcp_sansio::model::ElicitationRequired;
use mcp_sansio::{Delivery, Error, ErrorKind, Json, Secrets};

use crate::render::Members;
use crate::{elicit, escape, login_hint, output, remedy, shutdown, trace};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// The exit codes. Scripts depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// Also when the reader of the output has had enough.
    Success = 0,
    Tool = 1,
    Usage = 2,
    Connection = 3,
    Refused = 4,
    Timeout = 5,
    Unauthorized = 6,
    Output = 7,
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
    /// A result that came, and could be given in no other way.
    pub(crate) result: Option<Box<Json>>,
    cause: Option<Error>,
}

impl Failure {
    pub(crate) fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into(), hint: None, result: None, cause: None }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(Exit::Usage, message)
    }

    /// Only an exit code, after the causes have been told.
    pub(crate) fn reported(exit: Exit) -> Self {
        Self::new(exit, "")
    }

    /// Whatever stops a handshake is a failed connection, unless the user can put it right.
    pub(crate) fn connecting(error: Error) -> Self {
        let (is_slow_refresh, has_remedy) =
            (login_hint::is_slow_refresh(&error), error.remedy().is_some());
        let failure = Self::from(error);
        match failure.exit {
            Exit::Usage | Exit::Unauthorized => failure,
            _ if is_slow_refresh => failure,
            _ => Self {
                exit: Exit::Connection,
                hint: failure.hint.filter(|_| has_remedy),
                ..failure
            },
        }
    }

    pub(crate) fn of_stdout(cause: io::Error) -> Self {
        let closed = cause.kind() == io::ErrorKind::BrokenPipe;
        let exit = if closed { Exit::Success } else { Exit::Output };
        Self::new(exit, format!("can't write the output: {cause}"))
    }

    pub(crate) fn unwritable(path: &Path, cause: &io::Error) -> Self {
        Self::new(Exit::Output, format!("can't write to {}: {cause}", path.display()))
    }

    /// Adds the result of a request that has run, which may not be had again.
    pub(crate) fn keeping(self, result: &Json) -> Self {
        Self { result: Some(result.clone().into()), ..self }
    }

    /// Adds what to try next.
    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// The code of the JSON-RPC error that caused it.
    pub(crate) fn code(&self) -> Option<i64> {
        Some(self.cause.as_ref()?.rpc()?.code())
    }

    /// Tells the user, and gives the exit code.
    pub(crate) fn report(&self, json: bool) -> u8 {
        shutdown::yield_to_exit();
        trace::catch_up();
        if self.exit != Exit::Success && !self.message.is_empty() {
            output::note(&format!("error: {}", self.message));
            if let Some(result) = &self.result {
                let result = escape::json(&result.to_string());
                output::note(&format!("The result, as it came: {result}"));
            }
            if let Some(hint) = &self.hint {
                output::note(&format!("hint: {hint}"));
            }
            if json && !output::has_printed() {
                // The failure at hand matters more than one in printing it.
                let _ = output::json(&self.to_json());
            }
        }
        self.exit as u8
    }

    /// What `--json` prints in place of a result.
    fn to_json(&self) -> String {
        let mut error =
            Members::default().with("exitCode", self.exit as u8).with("message", &*self.message);
        if let Some(result) = &self.result {
            error = error.with_raw("result", result);
        }
        if let Some(cause) = &self.cause {
            error = error.with("mayHaveRun", cause.delivery() != Delivery::NotRun);
            if let Some(status) = cause.status() {
                error = error.with("httpStatus", status);
            }
            if let Some(rpc) = cause.rpc() {
                error = error.with("code", rpc.code());
                // A page to visit is a question, and works only as it came.
                let secrets =
                    if visits(cause).is_empty() { output::secrets() } else { Secrets::new() };
                let data = rpc.data().map(|data| secrets.hide_json(data));
                error = data.iter().fold(error, |error, data| error.with_raw("data", data));
            }
            if let Some(task) = cause.task_id() {
                error = error.with("taskId", task);
            }
        }
        format!(r#"{{"error":{error}}}"#)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let is_slow_refresh = login_hint::is_slow_refresh(&error);
        let message = match error.kind() {
            ErrorKind::Unauthorized if is_slow_refresh => "the token was not refreshed in time",
            _ => error.message(),
        };
        let exit = match error.kind() {
            _ if is_slow_refresh => Exit::Timeout,
            ErrorKind::InvalidInput => Exit::Usage,
            ErrorKind::Rpc | ErrorKind::Unsupported | ErrorKind::Cancelled | ErrorKind::Handler => {
                Exit::Refused
            }
            ErrorKind::Timeout => Exit::Timeout,
            ErrorKind::Unauthorized => Exit::Unauthorized,
            _ => Exit::Connection,
        };
        Self {
            exit,
            message: output::secrets().hide(message),
            hint: hint(&error),
            result: None,
            cause: Some(error),
        }
    }
}

/// The pages that the server wants visited before it takes the request.
fn visits(error: &Error) -> Vec<String> {
    let required = error.rpc().and_then(|rpc| rpc.data()?.decode::<ElicitationRequired>().ok());
    let visits = required.into_iter().flat_map(|required| required.elicitations);
    visits.filter_map(|visit| visit.url).collect()
}

/// Whoever follows the advice sends the request again, so they must know if it may have run.
fn hint(error: &Error) -> Option<String> {
    let may_have_run = error.delivery() == Delivery::MayHaveRun && error.task_id().is_none();
    let warning = may_have_run.then(|| "the server may have run the request".to_owned());
    warning
        .into_iter()
        .chain(advice(error))
        .reduce(|warning, advice| format!("{warning}; {advice}"))
}

fn advice(error: &Error) -> Option<String> {
    let urls = visits(error);
    if !urls.is_empty() {
        let pages: Vec<_> = urls.iter().map(|url| elicit::describe_visit(url)).collect();
        Some(format!("the server first wants you to open {}", pages.join("\nand ")))
    } else if let Some(advice) = login_hint::advice(error) {
        Some(advice)
    } else if let Some(advice) = error.remedy().and_then(remedy::advice) {
        Some(advice)
    } else {
        let advice = "to see how the task is doing, run `mcp-sansio request tasks/get taskId=ID`";
        error.task_id().map(|_| advice.into())
    }
}
