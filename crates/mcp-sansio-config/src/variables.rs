//! The variables in an entry's values.
//!
//! A host that has no `${…}` gets its values as they are written. With the others, a form that only
//! another host knows is replaced too, since that is what its writer meant, and is warned of.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::path;

use mcp_sansio::Secrets;

use crate::environment::{Environment, OWN_PREFIX};
use crate::hosts::{Form, Host};
use crate::place::Place;
use crate::text;

/// How deep defaults may nest, as in `${A:-${B:-c}}`.
const MAX_DEPTH: usize = 8;
/// How much the values of one entry may come to. Systems take little more for a whole process.
const MAX_MIB: usize = 1;

/// Who else may replace the variables in a value.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spot {
    /// Nobody.
    Setting,
    /// The child may, with its own variables. `mcp-remote` does so to keep a key out of `ps`.
    Argument,
    /// The shell that runs it will.
    Script,
}

/// Errors and warnings continue a sentence that begins with the setting's name.
pub(crate) struct Variables<'a> {
    host: &'a Host,
    place: &'a Place,
    environment: &'a Environment,
    input_defaults: HashMap<&'a str, &'a str>,
    /// The names that the entry's own `env` gives a value.
    own: HashSet<&'a str>,
    /// How many more bytes the entry's values may come to.
    room: usize,
    warning: Option<String>,
    /// What each variable came to, as it was written.
    copied: BTreeMap<String, String>,
}

impl<'a> Variables<'a> {
    pub(crate) fn new(
        (host, place): (&'a Host, &'a Place),
        environment: &'a Environment,
        input_defaults: HashMap<&'a str, &'a str>,
        own: HashSet<&'a str>,
    ) -> Self {
        let (room, copied) = (MAX_MIB << 20, BTreeMap::new());
        Self { host, place, environment, input_defaults, own, room, warning: None, copied }
    }

    /// Replaces each variable once: a `${` in a variable's value stays text. Also gives the first way
    /// in which that is not what the host would do, or not what the writer meant.
    pub(crate) fn expand(
        &mut self,
        text: &str,
        spot: Spot,
    ) -> Result<(String, Option<String>), String> {
        let mut expanded = String::new();
        self.append(&mut expanded, text, spot, 0)?;
        Ok((expanded, self.warning.take()))
    }

    /// The keys that came from a variable or a file. In an argument, nothing else marks one as a key.
    pub(crate) fn secrets(&self) -> Secrets {
        self.copied
            .iter()
            .fold(Secrets::new(), |all, (written, value)| all.variable(written, value))
    }

    /// The value of a variable that hosts define, and its form.
    pub(crate) fn predefined(&self, name: &str) -> Option<(Form, String)> {
        let Place { base, project, home, .. } = self.place;
        let is_own_folder = |name: &str| project.file_name().is_some_and(|it| it == name);
        let (form, value): (_, &OsStr) = match name {
            "workspaceFolder" | "workspaceRoot" | "cwd" => (Form::Editor, project.as_ref()),
            "workspaceFolderBasename" => (Form::Editor, project.file_name()?),
            "userHome" => (Form::Editor, home.as_ref()?.as_ref()),
            "pathSeparator" | "/" => (Form::Separator, path::MAIN_SEPARATOR_STR.as_ref()),
            "CLAUDE_PLUGIN_ROOT" => (Form::Claude, base.as_ref()),
            "CLAUDE_PROJECT_DIR" => (Form::Claude, project.as_ref()),
            "extensionPath" => (Form::Extension, base.as_ref()),
            "workspacePath" => (Form::Extension, project.as_ref()),
            _ if is_own_folder(name.strip_prefix("workspaceFolder:")?) => {
                (Form::Editor, project.as_ref())
            }
            _ => return None,
        };
        Some((form, value.to_string_lossy().into()))
    }

    fn append(
        &mut self,
        expanded: &mut String,
        mut text: &str,
        spot: Spot,
        depth: usize,
    ) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(format!("nests defaults more than {MAX_DEPTH} deep"));
        }
        while let Some(at) = text.find(['$', '{']) {
            let (before, rest) = text.split_at(at);
            self.push(expanded, before)?;
            let is_undollared = |text: &str| {
                self.has(Form::NoDollar)
                    && ["{env:", "{file:"].iter().any(|it| text.starts_with(it))
            };
            let (length, value) = if is_undollared(rest) {
                let Some(end) = rest.find('}') else { return self.push(expanded, rest) };
                (end + 1, Value::Is(self.undollared(&rest[1..end])?))
            } else if rest.starts_with("${") && !is_undollared(&rest[1..]) {
                let Some(end) = closing_brace(rest) else { return self.push(expanded, rest) };
                (end + 1, self.braced(&rest[2..end], spot)?)
            } else if let Some(after) = rest.strip_prefix('$') {
                let name = after.split(|c| !is_in_name(c)).next().unwrap_or_default();
                (name.len() + 1, self.bare(name, spot)?)
            } else {
                (1, Value::AsWritten)
            };
            match value {
                Value::Is(value) => {
                    self.push(expanded, &value)?;
                    self.copied.insert(rest[..length].into(), value);
                }
                Value::Default(default) => self.append(expanded, default, spot, depth + 1)?,
                Value::AsWritten => self.push(expanded, &rest[..length])?,
            }
            text = &rest[length..];
        }
        self.push(expanded, text)
    }

    fn push(&mut self, expanded: &mut String, text: &str) -> Result<(), String> {
        self.spend(text.len()).map(|()| expanded.push_str(text))
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        let too_much = || format!("takes the entry's values past the limit of {MAX_MIB} MiB");
        self.room = self.room.checked_sub(bytes).ok_or_else(too_much)?;
        Ok(())
    }

    /// What stands between `${` and `}`.
    fn braced<'t>(&mut self, reference: &'t str, spot: Spot) -> Result<Value<'t>, String> {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let input = |id| self.input(id).ok_or_else(|| self.no_input(name, id));
        let variable = |name| self.environment.get(name).ok_or_else(|| not_set(name));
        let (form, value) = match (self.predefined(name), name.split_once([':', '.'])) {
            (Some((form, value)), _) => (form, Ok(value)),
            (_, Some(("env", name))) => (Form::Env, variable(name)),
            (_, Some(("input", id))) => (Form::Input, input(id)),
            (_, Some(("user_config", id))) => (Form::Claude, input(id)),
            (_, Some(("file", path))) if self.has(Form::File) => (Form::File, self.file(path)),
            (_, Some(("file", _))) if spot != Spot::Script => {
                (Form::File, Err("uses ${file:…}, which only Windsurf can fill in".into()))
            }
            (_, Some(("command" | "config" | "workspaceFolder", _))) => {
                let cause = format!("uses ${{{name}}}, which only VS Code can fill in");
                (Form::Editor, Err(cause))
            }
            (_, None) if is_name(name) => (Form::Braced, variable(name)),
            // The likes of ${1} and ${file%.txt} are meant for a shell that the entry runs.
            _ => return Ok(Value::AsWritten),
        };

        let (is_hosts, has_value) = (self.has(form), value.is_ok() || default.is_some());
        let is_childs = form == Form::Braced
            && match spot {
                Spot::Setting => false,
                _ if self.own.contains(name) => !is_hosts || !has_value || self.host.name.is_none(),
                Spot::Argument => false,
                Spot::Script => !is_hosts || !has_value,
            };
        if is_childs {
            return Ok(Value::AsWritten);
        }
        if !is_hosts && self.host.name.is_some() {
            let has_braces = self.has(Form::Braced) || self.has(Form::Env);
            let is_left = !has_braces || !has_value;
            let (host, fate) = (self.host.called(), if is_left { "left" } else { "replaced here" });
            self.warning.get_or_insert_with(|| {
                format!("has ${{{name}}}, which is not a variable to {host}; it is {fate}")
            });
            if is_left {
                return Ok(Value::AsWritten);
            }
        }
        match (value, default) {
            (Ok(value), _) if !value.is_empty() => Ok(Value::Is(value)),
            (_, Some(default)) => Ok(Value::Default(default)),
            (value, None) => value.map(Value::Is),
        }
    }

    /// The name after a `$`.
    fn bare(&self, name: &str, spot: Spot) -> Result<Value<'static>, String> {
        if !self.has(Form::Bare) || !is_name(name) {
            return Ok(Value::AsWritten);
        }
        match self.environment.get(name) {
            Some(value) => Ok(Value::Is(value)),
            None if spot != Spot::Setting => Ok(Value::AsWritten),
            // It may be the rest of a password.
            None if name.contains(|c: char| c.is_ascii_lowercase()) => {
                Err("has a $ before a word, which is a variable that is not set".into())
            }
            None => Err(not_set(name)),
        }
    }

    fn undollared(&mut self, reference: &str) -> Result<String, String> {
        match reference.split_once(':').unwrap_or_default() {
            ("env", name) => self.environment.get(name).ok_or_else(|| not_set(name)),
            (_, path) => self.file(path),
        }
    }

    fn file(&mut self, written: &str) -> Result<String, String> {
        let path = self.place.in_home(written).unwrap_or_else(|| self.place.folder.join(written));
        let text = text::read(&path, MAX_MIB as u64);
        let text = text.map_err(|cause| format!("uses the file {written:?}: {cause}"))?;
        // Or a file of spaces could be read any number of times.
        self.spend(text.len() - text.trim().len())?;
        Ok(text.trim().into())
    }

    /// What a host would ask its user for, and keep to itself.
    fn input(&self, id: &str) -> Option<String> {
        let default = || self.input_defaults.get(id).map(|&default| default.into());
        self.environment.get(&input_variable(id)).or_else(default)
    }

    fn no_input(&self, name: &str, id: &str) -> String {
        let (host, variable) = (self.host.called(), input_variable(id));
        format!("uses ${{{name}}}, which {host} asks its user for; set {variable} to the answer")
    }

    fn has(&self, form: Form) -> bool {
        self.host.forms.contains(&form)
    }
}

enum Value<'t> {
    Is(String),
    /// A text that may have variables of its own.
    Default(&'t str),
    AsWritten,
}

pub(crate) fn not_set(name: &str) -> String {
    format!("uses the environment variable {name}, which is not set")
}

fn input_variable(id: &str) -> String {
    format!("{OWN_PREFIX}INPUT_{}", id.to_ascii_uppercase().replace(|c| !is_in_name(c), "_"))
}

pub(crate) fn is_name(text: &str) -> bool {
    text.chars().all(is_in_name) && text.starts_with(|c: char| !c.is_ascii_digit())
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Of the `${` that the text begins with.
fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 0_usize;
    text.bytes().position(|byte| {
        open = open + usize::from(byte == b'{') - usize::from(byte == b'}');
        byte == b'}' && open == 0
    })
}
