//! `shell`, with a person at a terminal.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{LocalModes, tcgetattr};

use crate::processes::{assert_server_is_gone, read_until};
use crate::run::{Ran, Sandbox};
use crate::system::{stop, terminal};

crate::trials![
    tab_completes_commands_tools_and_arguments,
    history_outlasts_the_shell_but_has_no_answer_or_password,
    tab_asks_with_the_meta,
    history_is_trimmed_and_recalled_only_as_text,
    a_file_that_is_no_history_is_left_alone,
    ctrl_c_ends_only_the_command,
    a_signal_leaves_the_terminal_as_it_was,
];

const HISTORY_1: &str = "# mcp-sansio history, format 1\ncall visit\nrequest mirror value=7\n";

struct Shell {
    screen: File,
    child: Child,
}

impl Shell {
    fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, &[])
    }

    fn with(sandbox: &Sandbox, flags: &[&str]) -> Self {
        let (screen, terminal) = terminal();
        let mut command = sandbox.command(&[&["shell"], flags, &["SERVER"]].concat());
        command.stdout(terminal.try_clone().unwrap()).stderr(terminal.try_clone().unwrap());
        let mut shell =
            Self { screen, child: command.stdin(terminal).env("TERM", "xterm").spawn().unwrap() };
        shell.press("", "mcp> ");
        shell
    }

    fn press(&mut self, keys: &str, expected: &str) -> String {
        self.screen.write_all(keys.as_bytes()).unwrap();
        read_until(&mut self.screen, expected)
    }

    /// Waits for the output, and then for the prompt.
    fn enter(&mut self, keys: &str, expected: &str) {
        self.press(&format!("{keys}\r"), expected);
        self.press("", "mcp> ");
    }

    fn leave(mut self) {
        self.screen.write_all(b"\x04").unwrap();
        Ran::after(self.child).exits(0);
    }
}

fn tab_completes_commands_tools_and_arguments() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::start(&sandbox);
    shell.enter("ca\tverb\tz\t007 --js\t", r#"{\"zip\":\"007\"}"#);
    shell.enter("prompt g\t\tA\t", r#"Greet "Ada ref/prompt"."#);
    shell.enter("read note://t\t", "one\r\n");
    shell.enter("trace on", "\n");
    let seen = shell.press("read note://t\t\r", "resources/read");
    assert!(!seen.contains("resources/list"), "{seen}");
    shell.press("", "mcp> ");
    shell.leave();
}

fn history_outlasts_the_shell_but_has_no_answer_or_password() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::start(&sandbox);
    shell.press("call visit\r", "[y/N]");
    shell.enter("yes", "accept");
    shell.enter("request mirror value=7", r#""value": 7"#);
    shell.enter("request mirror value=8 password=open", r#""value": 8"#);
    shell.enter("request mirror value=9 db=postgres://ada:open@host", r#""value": 9"#);
    shell.leave();
    let path = sandbox.path("history");
    assert_eq!(fs::read_to_string(&path).unwrap(), HISTORY_1);
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);

    let mut shell = Shell::start(&sandbox);
    shell.enter("\x1b[A", r#""value": 7"#);
    shell.leave();
}

fn tab_asks_with_the_meta() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::with(&sandbox, &["--meta", "tenant=a", "--record", "run"]);
    shell.enter("read note://t\t", "one\r\n");
    shell.leave();
    let rows = sandbox.run(&["replay", "--messages", "run"]).stdout;
    let listing = rows.lines().find(|row| row.contains("resources/list")).unwrap();
    assert!(listing.contains(r#""tenant":"a""#), "{listing}");
}

fn history_is_trimmed_and_recalled_only_as_text() {
    let (sandbox, old) = (Sandbox::new(), "request mirror value=8\n".repeat(2000));
    sandbox.write("history", format!("{HISTORY_1}{old}info \x1b[2J\n"));
    let mut shell = Shell::start(&sandbox);
    shell.enter("\x1b[A", r#""value": 8"#);
    shell.enter("info", "test-server");
    shell.leave();
    let history = fs::read_to_string(sandbox.path("history")).unwrap();
    assert!(history.starts_with("# mcp-sansio") && history.ends_with("=8\ninfo\n"), "{history}");
    assert_eq!(history.lines().count(), 1002);
}

fn a_file_that_is_no_history_is_left_alone() {
    let (sandbox, other) = (Sandbox::new(), "ls\n".repeat(3000));
    sandbox.write("history", &other);
    let mut shell = Shell::start(&sandbox);
    shell.enter("info", "test-server");
    shell.leave();
    assert_eq!(fs::read_to_string(sandbox.path("history")).unwrap(), other);
}

fn ctrl_c_ends_only_the_command() {
    let sandbox = Sandbox::new();
    let mut shell = Shell::start(&sandbox);
    shell.press("call hang\r", "25%");
    kill_process(Pid::from_child(&shell.child), Signal::INT).unwrap();
    shell.press("", "mcp> ");
    shell.press("half a line\x03", "mcp> ");
    shell.enter("request mirror value=7", r#""value": 7"#);
    shell.leave();
    let journal = sandbox.journal();
    assert!(journal.contains(&"notifications/cancelled".into()), "{journal:?}");
    assert_eq!(journal.iter().filter(|method| *method == "initialize").count(), 1);
}

fn a_signal_leaves_the_terminal_as_it_was() {
    let sandbox = Sandbox::new();
    let Shell { screen, child } = Shell::start(&sandbox);
    let echoes = || tcgetattr(&screen).unwrap().local_modes.contains(LocalModes::ECHO);
    assert!(!echoes());
    stop(child, Signal::TERM).exits(143);
    assert!(echoes());
    assert_server_is_gone(&sandbox);
}
