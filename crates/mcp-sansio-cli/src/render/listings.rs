//! What a server offers.

use mcp_sansio_blocking::model::{Prompt, Resource, ResourceTemplate, ServerInfo, Tool};

use crate::arguments::{Parameter, Schema, Signature};
use crate::{digits, escape};

/// Arguments longer than this don't push the others' descriptions to the right.
const MAX_ALIGNED: usize = 32;

pub(crate) fn info(info: &ServerInfo) -> String {
    let server = info.server_info.clone().unwrap_or_default();
    let offers = &info.capabilities;
    let capabilities = [
        ("tools", offers.tools.is_some()),
        ("resources", offers.resources.is_some()),
        ("prompts", offers.prompts.is_some()),
        ("completions", offers.completions.is_some()),
        ("logging", offers.logging.is_some()),
        ("tasks", offers.tasks.is_some()),
    ];
    let offered = capabilities.iter().filter_map(|&(name, offered)| offered.then_some(name));
    let offered: Vec<&str> = offered.chain(offers.extensions.keys().map(String::as_str)).collect();

    let mut text = String::new();
    for (label, value) in [
        ("Server", format!("{} {}", server.name, server.version)),
        ("Title", server.title.unwrap_or_default()),
        ("About", server.description.unwrap_or_default()),
        ("Website", server.website_url.unwrap_or_default()),
        ("Protocol", info.protocol_version.clone()),
        ("Offers", offered.join(", ")),
    ] {
        if !value.trim().is_empty() {
            text += &format!("{label:10}{}\n", escape::line(&value));
        }
    }
    if let Some(instructions) = &info.instructions {
        text.extend(["\n", instructions.trim()]);
    }
    text
}

pub(crate) fn tools(tools: &[Tool], width: Option<usize>) -> String {
    let entries = tools.iter().map(|tool| {
        let about = tool.description.as_ref().or(tool.title.as_ref());
        entry(&tool.name, about, &Schema::new(&tool.input_schema).signature().parameters, width)
    });
    entries.collect::<Vec<_>>().join("\n")
}

pub(crate) fn prompts(prompts: &[Prompt], width: Option<usize>) -> String {
    let entries = prompts.iter().map(|prompt| {
        let about = prompt.description.as_ref().or(prompt.title.as_ref());
        entry(&prompt.name, about, &Signature::of_prompt(prompt).parameters, width)
    });
    entries.collect::<Vec<_>>().join("\n")
}

pub(crate) fn resources(
    fixed: &[Resource],
    templates: &[ResourceTemplate],
    width: Option<usize>,
) -> String {
    let fixed = fixed.iter().map(|it| (&it.uri, &it.name, &it.mime_type, &it.description));
    let templates =
        templates.iter().map(|it| (&it.uri_template, &it.name, &it.mime_type, &it.description));
    let entries = fixed.chain(templates).map(|(uri, name, media_type, description)| {
        let media_type = media_type.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        let description = description.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
        entry(uri, Some(&format!("{name}{media_type}{description}")), &[], width)
    });
    entries.collect::<Vec<_>>().join("\n")
}

/// A name at the margin, and all else indented beneath it.
fn entry(
    name: &str,
    about: Option<&String>,
    parameters: &[Parameter<'_>],
    width: Option<usize>,
) -> String {
    let mut text = escape::line(name) + "\n";
    if let Some(about) = about.filter(|about| !about.trim().is_empty()) {
        text += &wrap(" ", about, width);
    }
    text + &arguments("    ", parameters, width)
}

/// A row for each, with their descriptions in a column.
pub(super) fn arguments(
    margin: &str,
    parameters: &[Parameter<'_>],
    width: Option<usize>,
) -> String {
    let mut text = String::new();
    let usages: Vec<String> = parameters.iter().map(|it| escape::line(&it.usage())).collect();
    let lengths = usages.iter().map(|usage| usage.chars().count());
    let column = lengths.filter(|&length| length <= MAX_ALIGNED).max().unwrap_or(0);
    for (parameter, usage) in parameters.iter().zip(&usages) {
        let default = parameter
            .default
            .map(|it| format!(" (default: {})", digits::spell(it)))
            .unwrap_or_default();
        let about = format!("{}{default}", parameter.description.unwrap_or_default());
        text += &wrap(&format!("{margin}{usage:column$} "), &about, width);
    }
    text
}

/// Puts `words` after `lead`, going on beneath themselves when a line is full.
pub(super) fn wrap(lead: &str, words: &str, width: Option<usize>) -> String {
    let (mut text, mut used) = (lead.to_owned(), console::measure_text_width(lead));
    let margin = if used > MAX_ALIGNED + 5 { 7 } else { used };
    for word in escape::line(words).split(' ') {
        let length = 1 + console::measure_text_width(word);
        if used > margin && width.is_some_and(|width| used + length > width) {
            text.extend(["\n", &" ".repeat(margin)]);
            used = margin;
        }
        text.extend([" ", word]);
        used += length;
    }
    text.trim_end().to_owned() + "\n"
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn words_wrap_beneath_themselves_only_on_a_terminal() {
        assert_eq!(wrap("a: ", "one two\nthree", Some(11)), "a:  one two\n    three\n");
        assert_eq!(wrap("a: ", "one two\nthree", None), "a:  one two three\n");
    }
}
