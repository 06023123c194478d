//! Keeps `--help` to one screen. The rarer flags are only named there, and `--help-all` describes them.

use clap::{Arg, ArgAction, Command};

pub(super) const SECRETS: &str = "Secrets that `ps` won't show";
pub(super) const HOST: &str = "Acting as a host";
pub(super) const PROTOCOL: &str = "Protocol";
pub(super) const LIMITS: &str = "Limits";
pub(super) const DEPARTURES: &str = "A provider that departs from the standard";

/// The headings of the rarer flags.
const RARE: [&str; 5] = [DEPARTURES, HOST, PROTOCOL, SECRETS, LIMITS];

pub(super) fn shorten(command: Command) -> Command {
    let flag = |name: &'static str| Arg::new(name).long(name).global(true).help_heading("Help");
    command
        .disable_help_flag(true)
        .arg(flag("help").short('h').action(ArgAction::HelpShort).help("Print help"))
        .arg(flag("help-all").action(ArgAction::HelpLong).help("Print help for every flag"))
        .mut_subcommands(fold_rare_flags)
}

fn fold_rare_flags(command: Command) -> Command {
    let group = |heading: &str| {
        let flags = command.get_arguments().filter(|it| it.get_help_heading() == Some(heading));
        let names = flags.filter_map(Arg::get_long).map(|name| format!("--{name}"));
        let mut names: Vec<String> = names.collect();
        if heading == LIMITS && names.len() > 3 {
            names.splice(3.., ["…".into()]);
        }
        (!names.is_empty()).then(|| format!("\n  {heading}: {}", names.join(", ")))
    };
    let groups: String = RARE.into_iter().filter_map(group).collect();
    if groups.is_empty() {
        return command;
    }
    let is_rare = |flag: &Arg| flag.get_help_heading().is_some_and(|it| RARE.contains(&it));
    command
        .after_help(format!("Rarer flags, which --help-all describes:{groups}"))
        .after_long_help("")
        .mut_args(|flag| if is_rare(&flag) { flag.hide_short_help(true) } else { flag })
}
