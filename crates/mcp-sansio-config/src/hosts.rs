//! All that differs between hosts.
//!
//! A key's path has a `/` between its steps, since VS Code has keys with a dot in them. Keys that
//! mean the same wherever they stand, such as `serverUrl`, are with the code that reads them.

use std::time::Duration;

use Form::*;
use Scope::*;

#[derive(Clone, Copy)]
pub(crate) struct Host {
    /// `None` for a file of no known host.
    pub(crate) name: Option<&'static str>,
    /// How the paths of its files end, with `*` for any name. The first match, in the order of
    /// [`HOSTS`], counts.
    pub(crate) files: &'static [(&'static str, Scope)],
    /// Where its servers stand. The empty path is the top level.
    pub(crate) lists: &'static [&'static str],
    /// The table that holds more settings under the path of each project.
    pub(crate) projects: Option<&'static str>,
    /// Files in the project or the home folder, weakest first, that have a say too: through `env`,
    /// the lists below, and the defaults of inputs.
    pub(crate) neighbours: &'static [&'static str],
    pub(crate) ledger: Option<Ledger>,
    /// The list of a workspace's folders, in a file that is one.
    pub(crate) folders: Option<&'static str>,
    /// Lists of the servers that are turned off, and one of the only ones that are on.
    pub(crate) denied: &'static [&'static str],
    pub(crate) allowed: Option<&'static str>,
    /// A file that turns servers off, each under its name in lower case.
    pub(crate) switches: Option<&'static str>,
    /// Lists of forbidden tools, each with what stands before a server's name in it. Only named.
    pub(crate) forbids: &'static [(&'static str, &'static str)],
    /// Settings outside an entry that bear on it, and are only named.
    pub(crate) named: &'static [&'static str],
    /// Keys of an entry that the reader follows, though the host doesn't.
    pub(crate) ignores: &'static [&'static str],

    pub(crate) forms: &'static [Form],
    pub(crate) tilde: Tilde,
    pub(crate) dotenv: Dotenv,

    pub(crate) inherits: Inherits,
    /// A list of more variables that no child inherits.
    pub(crate) blocks: Option<&'static str>,
    /// What a child gets too: a predefined variable's name, or `NAME=VALUE`.
    pub(crate) sets: &'static [&'static str],
    /// The list in which a plugin declares the variables that it gets from its own `.env` file.
    pub(crate) declares: Option<&'static str>,
    /// Where the header helper of a user's own server runs, if not in the project.
    pub(crate) helper_folder: Option<&'static str>,
    /// Whether an entry's `PATH` goes after the host's, rather than in its place.
    pub(crate) extends_path: bool,
    /// Whether `command` may be a whole line, as in `npx -y server`.
    pub(crate) splits_command: bool,

    /// Whether it tries Streamable HTTP first even for the type `sse`.
    pub(crate) tries_both_transports: bool,
    pub(crate) timeout: Option<Timeout>,
    /// Its redirect URI, with `PORT` for the port, and the port of a client that names none.
    pub(crate) redirect: (&'static str, Option<u16>),
}

/// A file in which a host notes, under each project's path, what its user has said of it.
#[derive(Clone, Copy)]
pub(crate) struct Ledger {
    pub(crate) file: &'static str,
    pub(crate) table: &'static str,
    /// The key in a project's note, and those of its values that say that the project is trusted.
    pub(crate) trust: (&'static str, &'static [&'static str]),
}

/// Whose servers a file holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    /// Those of the project that it is in. In the home folder, it is the user's.
    Project,
    /// The user's. They run in whichever project is open, which is the current directory.
    User,
    /// A plugin's. They run there too, and relative paths start at the plugin.
    Plugin,
    /// Nobody's in particular.
    Loose,
}

/// A way to write a variable.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    /// `${NAME}` and `${NAME:-default}`.
    Braced,
    /// `$NAME`.
    Bare,
    /// `${env:NAME}`.
    Env,
    /// `${file:PATH}`.
    File,
    /// `{env:NAME}` and `{file:PATH}`.
    NoDollar,
    /// `${workspaceFolder}`, `${userHome}` and their like.
    Editor,
    /// `${/}` and `${pathSeparator}`.
    Separator,
    /// `${input:ID}`.
    Input,
    /// `${CLAUDE_PLUGIN_ROOT}`, `${CLAUDE_PROJECT_DIR}` and `${user_config.ID}`.
    Claude,
    /// `${extensionPath}` and `${workspacePath}`.
    Extension,
}

/// Where a leading `~` is the home folder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tilde {
    Nowhere,
    InPaths,
    InArgumentsToo,
}

/// The `.env` file that a host loads by itself. It adds to the host's environment, and replaces nothing.
#[derive(Clone, Copy)]
pub(crate) enum Dotenv {
    None,
    /// The first of these in the project, a folder above it, or the home folder. The last is not the
    /// host's alone, so some of its variables are skipped.
    Nearest {
        names: &'static [&'static str],
        skips: &'static [&'static str],
    },
    InHome(&'static str),
}

/// What a child gets of the host's environment.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Inherits {
    Basics,
    All,
    /// All but secrets, and the variables that have one of these in their name.
    AllBut(&'static [&'static str]),
}

/// What the key `timeout` means.
#[derive(Clone, Copy)]
pub(crate) struct Timeout {
    pub(crate) unit: Duration,
    /// A shorter one is passed over.
    pub(crate) least: Duration,
    /// If it limits connecting too, the least that this is given.
    pub(crate) to_connect: Option<Duration>,
}

const MILLISECONDS: Timeout =
    Timeout { unit: Duration::from_millis(1), least: Duration::from_millis(1), to_connect: None };

/// The rules for a file of no known host, which the others differ from.
pub(crate) const UNKNOWN: Host = Host {
    name: None,
    files: &[],
    lists: &["mcpServers", "servers", "mcp/servers", "mcp.servers", ""],
    projects: None,
    neighbours: &[],
    ledger: None,
    folders: None,
    denied: &[],
    allowed: None,
    switches: None,
    forbids: &[],
    named: &[],
    ignores: &[],
    forms: &[Braced, Env, Editor, Separator, Input, Claude, Extension],
    tilde: Tilde::InPaths,
    dotenv: Dotenv::None,
    inherits: Inherits::Basics,
    blocks: None,
    sets: &[],
    declares: None,
    helper_folder: None,
    extends_path: false,
    splits_command: true,
    tries_both_transports: false,
    timeout: None,
    redirect: ("http://localhost:PORT/callback", None),
};

/// What most hosts do.
const USUAL: Host = Host {
    lists: &["mcpServers"],
    ignores: &["envFile"],
    forms: &[],
    tilde: Tilde::Nowhere,
    inherits: Inherits::All,
    splits_command: false,
    ..UNKNOWN
};

const CLAUDE_DESKTOP: Host = Host {
    name: Some("Claude Desktop"),
    files: &[("claude_desktop_config.json", Loose)],
    ignores: &["cwd", "envFile", "url"],
    inherits: Inherits::Basics,
    ..USUAL
};

const CLAUDE_CODE: Host = Host {
    name: Some("Claude Code"),
    files: &[(".mcp.json", Project), (".claude-plugin/plugin.json", Plugin)],
    lists: &["mcpServers", ""],
    neighbours: &[
        ".claude-plugin/plugin.json",
        "~/.claude/settings.json",
        ".claude/settings.json",
        ".claude/settings.local.json",
    ],
    ledger: Some(Ledger {
        file: "~/.claude.json",
        table: "projects",
        trust: ("hasTrustDialogAccepted", &["true"]),
    }),
    denied: &["disabledMcpjsonServers", "disabledMcpServers", "deniedMcpServers"],
    forbids: &[("permissions/deny", "mcp__")],
    named: &["allowedMcpServers", "deniedMcpServers"],
    ignores: &["cwd", "envFile"],
    forms: &[Braced, Claude],
    sets: &["CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR"],
    timeout: Some(Timeout { least: Duration::from_secs(1), ..MILLISECONDS }),
    ..USUAL
};

const CLAUDE_CODE_USER: Host = Host {
    files: &[(".claude.json", User), ("managed-mcp.json", User)],
    lists: &["mcpServers"],
    projects: Some("projects"),
    denied: &["disabledMcpServers", "deniedMcpServers"],
    helper_folder: Some("~/.claude"),
    sets: &["CLAUDE_PROJECT_DIR"],
    ..CLAUDE_CODE
};

const CURSOR: Host = Host {
    name: Some("Cursor"),
    files: &[(".cursor/mcp.json", Project)],
    ignores: &[],
    forms: &[Env, Editor, Separator],
    tilde: Tilde::InPaths,
    splits_command: true,
    tries_both_transports: true,
    ..USUAL
};

const VS_CODE: Host = Host {
    name: Some("VS Code"),
    files: &[
        (".vscode/mcp.json", Project),
        (".vscode/settings.json", Project),
        (".devcontainer/devcontainer.json", Project),
        (".devcontainer/*/devcontainer.json", Project),
        (".devcontainer.json", Project),
        ("*.code-workspace", Project),
        ("User/mcp.json", User),
        ("User/settings.json", User),
        ("User/profiles/*/mcp.json", User),
        ("User/profiles/*/settings.json", User),
    ],
    folders: Some("folders"),
    lists: &[
        "servers",
        "mcp/servers",
        "mcp.servers",
        "settings/mcp/servers",
        "customizations/vscode/mcp/servers",
    ],
    // The container that a development container's servers run in.
    named: &["image", "build", "dockerFile", "dockerComposeFile"],
    ignores: &[],
    forms: &[Env, Editor, Separator, Input],
    tilde: Tilde::InArgumentsToo,
    extends_path: true,
    tries_both_transports: true,
    ..USUAL
};

const COPILOT_CLI: Host = Host {
    name: Some("Copilot CLI"),
    files: &[(".copilot/mcp-config.json", User), (".github/mcp.json", Project)],
    lists: &["mcpServers", ""],
    forms: &[Braced, Bare],
    inherits: Inherits::Basics,
    timeout: Some(Timeout { to_connect: Some(Duration::from_secs(60)), ..MILLISECONDS }),
    ..USUAL
};

const GEMINI_CLI: Host = Host {
    name: Some("Gemini CLI"),
    files: &[(".gemini/settings.json", Project), ("gemini-extension.json", Plugin)],
    neighbours: &["~/.gemini/settings.json", ".gemini/settings.json"],
    ledger: Some(Ledger {
        file: "~/.gemini/trustedFolders.json",
        table: "",
        trust: ("", &["TRUST_FOLDER", "TRUST_PARENT"]),
    }),
    denied: &["mcp/excluded"],
    allowed: Some("mcp/allowed"),
    switches: Some("~/.gemini/mcp-server-enablement.json"),
    named: &[
        "sandbox",
        "tools/sandbox",
        "tools/exclude",
        "advanced/excludedEnvVars",
        "advanced/ignoreLocalEnv",
        "security/environmentVariableRedaction/allowed",
    ],
    forms: &[Braced, Bare, Separator, Extension],
    dotenv: Dotenv::Nearest { names: &[".gemini/.env", ".env"], skips: &["DEBUG", "DEBUG_MODE"] },
    blocks: Some("security/environmentVariableRedaction/blocked"),
    sets: &["GEMINI_CLI=1"],
    declares: Some("settings"),
    inherits: Inherits::AllBut(&[
        "AUTH",
        "CERT",
        "CLIENT_ID",
        "CONNECTION_STRING",
        "CRED",
        "DATABASE_URL",
        "DB_URI",
        "KEY",
        "PASSW",
        "PRIVATE",
        "SECRET",
        "TOKEN",
        "WEBHOOK_URL",
    ]),
    timeout: Some(Timeout { to_connect: Some(Duration::ZERO), ..MILLISECONDS }),
    ..USUAL
};

const WINDSURF: Host = Host {
    name: Some("Windsurf"),
    files: &[("windsurf/mcp_config.json", User), (".codeium/mcp_config.json", User)],
    forms: &[Env, File],
    ..USUAL
};

const ZED: Host = Host {
    name: Some("Zed"),
    files: &[
        (".zed/settings.json", Project),
        ("zed/settings.json", User),
        ("Zed/settings.json", User),
    ],
    lists: &["context_servers"],
    named: &["context_server_timeout"],
    ignores: &["cwd", "envFile"],
    timeout: Some(Timeout { unit: Duration::from_secs(1), ..MILLISECONDS }),
    ..USUAL
};

const OPENCODE: Host = Host {
    name: Some("OpenCode"),
    files: &[
        (".config/opencode/opencode.json", User),
        (".config/opencode/opencode.jsonc", User),
        (".opencode/opencode.json", Project),
        (".opencode/opencode.jsonc", Project),
        ("opencode.json", Project),
        ("opencode.jsonc", Project),
    ],
    lists: &["mcp", "mcp/servers"],
    forbids: &[("tools", ""), ("permission", "")],
    named: &["experimental/mcp_timeout", "mcp/timeout"],
    forms: &[NoDollar],
    timeout: Some(Timeout { to_connect: Some(Duration::ZERO), ..MILLISECONDS }),
    redirect: ("http://127.0.0.1:PORT/mcp/oauth/callback", Some(19876)),
    ..USUAL
};

const CODEX: Host = Host {
    name: Some("Codex"),
    files: &[(".codex/config.toml", Project)],
    lists: &["mcp_servers"],
    named: &["mcp_oauth_callback_port", "mcp_oauth_callback_url"],
    dotenv: Dotenv::InHome(".codex/.env"),
    inherits: Inherits::Basics,
    redirect: ("http://127.0.0.1:PORT/callback", None),
    ..USUAL
};

const CODEX_PLUGIN: Host =
    Host { files: &[(".codex-plugin/plugin.json", Plugin)], lists: &["mcpServers", ""], ..CODEX };

/// A file whose name is of no host is taken for the first that has its list.
pub(crate) static HOSTS: [Host; 13] = [
    UNKNOWN,
    CLAUDE_DESKTOP,
    CLAUDE_CODE,
    CLAUDE_CODE_USER,
    CURSOR,
    VS_CODE,
    COPILOT_CLI,
    GEMINI_CLI,
    WINDSURF,
    ZED,
    OPENCODE,
    CODEX,
    CODEX_PLUGIN,
];

impl Host {
    /// What to call it in a sentence.
    pub(crate) fn called(&self) -> &'static str {
        self.name.unwrap_or("its host")
    }
}
