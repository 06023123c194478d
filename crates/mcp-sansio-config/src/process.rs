//! An entry that is a command.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use mcp_sansio::Secrets;

use crate::document::Value;
use crate::environment;
use crate::hosts::Tilde;
use crate::keys::Keys;
use crate::variables::Spot;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "fish"];
const PATH_LIST_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

/// A program to launch. `Debug` shows no argument or variable, since any can hold a secret.
#[derive(Clone)]
#[non_exhaustive]
pub struct Process {
    /// A path, or a name to look for on the `PATH`.
    pub program: PathBuf,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its variables, beside the basics that any program needs, such as `PATH` and `HOME`.
    pub env: BTreeMap<OsString, OsString>,
    /// The variables that its host would pass on too, but that look like secrets and that the entry
    /// doesn't name.
    pub withheld: Vec<String>,
    /// The keys that were put into its arguments and variables, to be hidden in what it prints.
    pub secrets: Secrets,
    /// Where it starts, if not in the current directory.
    pub directory: Option<PathBuf>,
}

impl Process {
    pub(crate) fn read(keys: &mut Keys<'_>) -> Result<Self, String> {
        let (program, args) = command_line(keys)?;
        let directory = keys.path("cwd")?.or_else(|| keys.place.start().map(Into::into));
        let (mut env, mut withheld) = keys.environment.pass_on(keys.host.inherits, &args);
        env.extend(keys.set_by_host().map(|(name, value)| (name.into(), value.into())));
        let own = BTreeMap::from_iter(own_variables(keys)?);
        // Windows takes `Path` and `PATH` for one name.
        let fold = |name: &str| if cfg!(windows) { name.to_uppercase() } else { name.into() };
        let replaced: HashSet<_> = own.keys().map(|name| fold(name)).collect();
        withheld.retain(|name| !replaced.contains(&fold(name)));
        env.retain(|name, _| !replaced.contains(&fold(&name.to_string_lossy())));
        env.extend(own.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))));
        Ok(Self { program, args, env, withheld, secrets: keys.secrets(), directory })
    }
}

impl fmt::Debug for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process").field("program", &self.program).finish_non_exhaustive()
    }
}

fn command_line(keys: &mut Keys<'_>) -> Result<(PathBuf, Vec<String>), String> {
    let mut words = words(keys)?.into_iter();
    let (key, program) = words.next().ok_or(r#"it has no "command""#)?;
    let program = keys.expand(&key, &program, Spot::Setting)?;
    if program.trim().is_empty() {
        return Err(r#"it has no "command""#.into());
    }
    let program = keys.as_path(&key, program.trim())?;

    let is_shell = |word: &Path| word.file_stem().is_some_and(|it| SHELLS.iter().any(|s| it == *s));
    let (mut args, mut has_shell) = (Vec::<String>::new(), is_shell(&program));
    for (key, word) in words {
        // As `-c` and `-lc` do.
        let opens_script = |it: &String| it.len() < 5 && it.starts_with('-') && it.ends_with('c');
        let is_script = has_shell && args.last().is_some_and(opens_script);
        let arg =
            keys.expand(&key, &word, if is_script { Spot::Script } else { Spot::Argument })?;
        has_shell |= is_shell(arg.as_ref());
        let in_home = keys.place.in_home(&arg).filter(|_| keys.host.tilde == Tilde::InArgumentsToo);
        args.push(in_home.map_or(arg, |path| path.display().to_string()));
    }
    Ok((program, args))
}

/// The program and its arguments as they are written, each with its key.
fn words(keys: &mut Keys<'_>) -> Result<Vec<(String, Value)>, String> {
    let numbered = |key: &str, items: &[Value]| -> Vec<_> {
        items.iter().enumerate().map(|(at, it)| (format!("{key}[{at}]"), it.clone())).collect()
    };
    let mut words = match keys.take(&["command"]) {
        None => Vec::new(),
        Some((key, Value::List(words))) => numbered(&key, words),
        // Zed's earlier form, which has `args` and `env` inside too.
        Some((key, table @ Value::Table(_))) => {
            Vec::from_iter(table.get("path").map(|path| (key, path.clone())))
        }
        Some((key, line)) => {
            let words = split(keys, line.text().unwrap_or_default())?.into_iter();
            words.map(|word| (key.clone(), Value::Text(word.into()))).collect()
        }
    };
    match keys.take(&["args", "command/args"]) {
        Some((key, Value::List(args))) if !words.is_empty() => words.extend(numbered(&key, args)),
        Some((key, args)) if !words.is_empty() && !args.is_blank() => {
            return Err(format!("{key:?} must be an array of strings"));
        }
        _ => {}
    }
    Ok(words)
}

/// Takes apart a whole line, such as `npx -y server`. A path with spaces is not one.
fn split<'t>(keys: &mut Keys<'_>, line: &'t str) -> Result<Vec<&'t str>, String> {
    let Some((first, rest)) = line.trim().split_once(' ') else { return Ok(vec![line]) };
    let has_flag = rest.split(' ').any(|word| word.len() > 1 && word.starts_with('-'));
    if first.contains(['/', '\\', '$', '{'])
        && (keys.is_file(line.trim()) || !has_flag && !keys.is_file(first))
    {
        return Ok(vec![line]);
    }
    // Within a word, as in a URL's query, these are text.
    let is_operator = |word: &str| word.starts_with(['|', '&']) || word.ends_with(';');
    if line.contains(['"', '\'']) || rest.split(' ').any(is_operator) {
        return Err(r#""command" has quotes or needs a shell; list its arguments in "args""#.into());
    }
    if !keys.host.splits_command {
        let host = keys.host.called();
        keys.warn(format!(r#""command" is split at its spaces here, but not by {host}"#));
    }
    Ok(line.split_whitespace().collect())
}

/// What the entry itself sets, weakest first. `None` takes a variable away.
fn own_variables(keys: &mut Keys<'_>) -> Result<Vec<(String, Option<String>)>, String> {
    let mut variables = Vec::new();
    if let Some((key, passed)) = keys.take(&["env_vars"]) {
        let flaw = || format!("{key:?} must be an array of the names of variables");
        let Value::List(passed) = passed else { return Err(flaw()) };
        for item in passed {
            let name = item.get("name").unwrap_or(item).text().ok_or_else(flaw)?;
            variables.extend(keys.environment.get(name).map(|value| (name.into(), Some(value))));
        }
    }
    if let Some(path) = keys.path("envFile")? {
        // A variable in the path may have held a secret.
        let shown = keys.peek("envFile").and_then(Value::text).unwrap_or_default();
        let pairs = environment::dotenv(&path);
        let pairs = pairs.map_err(|cause| format!("its envFile {shown}: {cause}"))?;
        variables.extend(pairs.into_iter().map(|(name, value)| (name, Some(value))));
    }
    for (name, mut value) in keys.pairs(&["env", "environment", "command/env"])? {
        if keys.host.extends_path
            && name.eq_ignore_ascii_case("PATH")
            && let (Some(usual), Some(more)) = (keys.environment.get(name), &value)
        {
            value = Some([&usual, PATH_LIST_SEPARATOR, more].concat());
        }
        variables.push((name.into(), value));
    }
    Ok(variables)
}
