//! One server's settings, as each application spells them.

use std::cell::Cell;
use std::path::PathBuf;

use jsonc_parser::ast::{Object, Value};
use mcp_sansio::HttpTransport;

use super::env_file;
use super::text::{self, member};
use super::variables::{MAX_EXPANDED_BYTES, Variables};
use crate::Server;

const MAX_ENV_FILE_MIB: u64 = 1;

pub(super) fn is_disabled(settings: &Value<'_>) -> bool {
    let flag = |key| scalar(member(settings.as_object()?, key)?);
    flag("disabled") == Some("true") || flag("enabled") == Some("false")
}

/// An error names the key at fault but not its value, which can be a secret.
pub(super) fn server(settings: &Value<'_>, variables: &Variables) -> Result<Server, String> {
    let object = settings.as_object().ok_or("its settings must be an object")?;
    let settings = Settings { object, variables, room: MAX_EXPANDED_BYTES.into() };
    let kind = settings.text("type")?.map(|kind| kind.to_lowercase().replace(['-', '_'], ""));
    let server = match kind.as_deref() {
        Some("stdio") => settings.process(),
        Some("http") => settings.remote(HttpTransport::Auto),
        Some("streamablehttp") => settings.remote(HttpTransport::Streamable),
        Some("sse") => settings.remote(HttpTransport::Sse),
        Some(_) => {
            let other = settings.written("type");
            Err(format!("the type {other:?} is not stdio, http, streamable-http or sse"))
        }
        None => match (member(object, "command"), settings.url_key()) {
            (Some(_), None) => settings.process(),
            (None, Some(_)) => settings.remote(HttpTransport::Auto),
            (Some(_), Some(_)) => {
                Err(r#"it has a "command" and a "url", so it needs a "type""#.into())
            }
            (None, None) => Err(r#"it has neither a "command" nor a "url""#.into()),
        },
    }?;
    // A header that can't be sent would otherwise show only later, without the file's name.
    server.config().map(|_| server).map_err(|cause| cause.to_string())
}

struct Settings<'a> {
    object: &'a Object<'a>,
    variables: &'a Variables,
    /// How many more bytes its values may come to.
    room: Cell<usize>,
}

impl Settings<'_> {
    fn process(&self) -> Result<Server, String> {
        let mut server = self.command_line()?;
        let directory = self.path("cwd")?.map(|path| self.variables.workspace().join(path));
        if let Some(directory) = directory.as_deref().or(self.variables.editor_workspace()) {
            server = server.current_dir(directory);
        }
        for (name, value) in self.env_file()?.into_iter().chain(self.pairs("env")?) {
            server = server.env(name, value);
        }
        Ok(server)
    }

    fn command_line(&self) -> Result<Server, String> {
        let program = self.path("command")?.ok_or(r#"it has no "command""#)?;
        let args = self.args()?;
        // Cursor takes a whole line, as in "npx -y server". A path with spaces is not one.
        let written = self.written("command");
        match written.trim().split_once(' ') {
            Some((first, rest)) if args.is_empty() && !first.contains(['/', '\\', '$']) => {
                if written.contains(['"', '\'']) {
                    return Err(r#""command" has quotes; list its arguments in "args""#.into());
                }
                let words = rest.split_whitespace().map(|word| self.expand("command", word));
                Ok(Server::command(first).args(words.collect::<Result<Vec<_>, _>>()?))
            }
            _ => Ok(Server::command(program).args(args)),
        }
    }

    #[cfg(not(feature = "http"))]
    fn remote(&self, _: HttpTransport) -> Result<Server, String> {
        Err("it is a URL, and this program was built without the feature `http`".into())
    }

    #[cfg(feature = "http")]
    fn remote(&self, transport: HttpTransport) -> Result<Server, String> {
        let url = self.text(self.url_key().unwrap_or("url"))?.ok_or(r#"it has no "url""#)?;
        let server = Server::url(&url).transport(transport);
        let headers = self.pairs("headers")?;
        Ok(headers.iter().fold(server, |server, (name, value)| server.header(name, value)))
    }

    fn url_key(&self) -> Option<&'static str> {
        ["url", "serverUrl", "httpUrl"].into_iter().find(|key| member(self.object, key).is_some())
    }

    fn args(&self) -> Result<Vec<String>, String> {
        let Some(args) = member(self.object, "args") else { return Ok(Vec::new()) };
        let args = args.as_array().ok_or(r#""args" must be an array of strings"#)?;
        let numbered = args.elements.iter().enumerate();
        numbered.map(|(index, arg)| self.value(&format!("args[{index}]"), arg)).collect()
    }

    fn env_file(&self) -> Result<Vec<(String, String)>, String> {
        let Some(path) = self.path("envFile")? else { return Ok(Vec::new()) };
        let path = self.variables.workspace().join(path);
        let shown = match self.written("envFile") {
            written if written.contains("${") => written.into(),
            _ => path.display().to_string(),
        };
        text::read(&path, MAX_ENV_FILE_MIB)
            .and_then(|text| env_file::parse(&text))
            .map_err(|cause| format!("its envFile {shown}: {cause}"))
    }

    fn pairs(&self, key: &str) -> Result<Vec<(String, String)>, String> {
        let Some(pairs) = member(self.object, key) else { return Ok(Vec::new()) };
        let pairs = pairs.as_object().ok_or_else(|| format!("{key:?} must be an object"))?;
        let set = pairs.properties.iter().filter(|pair| pair.value.as_null_keyword().is_none());
        set.map(|pair| {
            let name = pair.name.as_str();
            // A value may have been pasted with its name.
            let shown = name.split([':', '=', ' ']).next().unwrap_or_default();
            Ok((name.into(), self.value(&format!("{key}.{shown}"), &pair.value)?))
        })
        .collect()
    }

    fn path(&self, key: &str) -> Result<Option<PathBuf>, String> {
        let Some(text) = self.text(key)? else { return Ok(None) };
        if text.contains(char::is_control) {
            return Err(format!(r"{key:?} has a control character; in JSON, write \ as \\"));
        }
        Ok(Some(self.variables.resolve_tilde(&text)))
    }

    /// A setting with its variables left in, and so with no secret from the environment.
    fn written(&self, key: &str) -> &str {
        member(self.object, key).and_then(scalar).unwrap_or_default()
    }

    /// A setting without the spaces around it, unless nothing else is left.
    fn text(&self, key: &str) -> Result<Option<String>, String> {
        let text = member(self.object, key).map(|value| self.value(key, value)).transpose()?;
        Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    fn value(&self, place: &str, value: &Value<'_>) -> Result<String, String> {
        self.expand(place, scalar(value).ok_or_else(|| format!("{place:?} must be a string"))?)
    }

    fn expand(&self, place: &str, text: &str) -> Result<String, String> {
        let value = self.variables.expand(text, self.room.get());
        let value = value.map_err(|cause| format!("{place:?} {cause}"))?;
        self.room.set(self.room.get() - value.len());
        Ok(value)
    }
}

/// People leave the quotes off ports and flags.
fn scalar<'a>(value: &'a Value<'_>) -> Option<&'a str> {
    match value {
        Value::StringLit(string) => Some(&string.value),
        Value::NumberLit(number) => Some(number.value),
        Value::BooleanLit(flag) => Some(if flag.value { "true" } else { "false" }),
        Value::Object(_) | Value::Array(_) | Value::NullKeyword(_) => None,
    }
}
