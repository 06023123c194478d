//! Running a test's cases, each as a process.

use std::fmt::Debug;
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use mcp_sansio_tests::rerun_command;

/// Longer than `eventually` waits, since that says more.
const HANG: Duration = Duration::from_secs(45);

/// Runs `test` on all cases at once, each in a process of its own, and reports every failure.
pub(crate) fn each<C: Debug>(cases: impl IntoIterator<Item = C>, test: impl FnOnce(C)) {
    if let Ok(number) = env::var("CASE") {
        thread::spawn(|| {
            thread::sleep(HANG);
            eprintln!("it hangs");
            process::exit(1);
        });
        return test(cases.into_iter().nth(number.parse().unwrap()).unwrap());
    }
    let start = |number: usize| {
        let mut command = rerun_command(&[("CASE", &number.to_string())]);
        command.arg("--nocapture").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let runs: Vec<_> = cases.into_iter().enumerate().map(|(at, case)| (case, start(at))).collect();
    let (count, mut failures) = (runs.len(), Vec::new());
    for (case, run) in runs {
        let output = run.wait_with_output().unwrap();
        if !String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed") {
            let said = String::from_utf8_lossy(&output.stderr);
            failures.push(format!("{case:?}, {}:\n{}", output.status, said.trim()));
        }
    }
    assert!(failures.is_empty(), "{} of {count} fail\n\n{}", failures.len(), failures.join("\n\n"));
}

/// The command that runs this case once more, with `variable` set.
pub(crate) fn same_case(variable: (&str, &str)) -> Command {
    let mut command = rerun_command(&[("CASE", &env::var("CASE").unwrap()), variable]);
    command.arg("--nocapture").stdout(Stdio::null());
    command
}

/// Each of `left` with each of `right`.
pub(crate) fn pairs<A: Copy, B: Copy>(left: &[A], right: &[B]) -> Vec<(A, B)> {
    left.iter().flat_map(|a| right.iter().map(|b| (*a, *b))).collect()
}

/// For a test that must set its scene before a deadline, and then wait that deadline out. If the
/// machine was too slow for that, `attempt` returns false, and gets a longer one.
pub(crate) fn with_enough_time(attempt: impl FnMut(Duration) -> bool) {
    let mut deadlines = [1, 3, 9].map(Duration::from_secs).into_iter();
    assert!(deadlines.any(attempt), "the scene was never set before the deadline");
}
