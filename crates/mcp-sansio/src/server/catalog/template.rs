//! Finding the variables of a URI template (RFC 6570) in a URI, in time that is linear in the URI.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use percent_encoding::percent_decode_str;

use crate::base::{Json, Object};

pub(super) struct Template {
    /// The text before each variable, and after the last.
    literals: Vec<String>,
    variables: Vec<String>,
    /// The one variable whose value can have slashes.
    wide: Option<usize>,
    /// The variables of `{?a,b}`, each of which is optional.
    query: Vec<String>,
}

impl Template {
    /// The error says what makes it ambiguous or unsupported.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let mut pieces = text.split('{');
        let literals = Vec::from_iter(pieces.next().map(String::from));
        let mut template = Self { literals, variables: Vec::new(), wide: None, query: Vec::new() };
        for piece in pieces {
            let (expression, literal) = piece.split_once('}').ok_or("a brace is not closed")?;
            template.add(expression)?;
            if !template.query.is_empty() && !literal.is_empty() {
                return Err("nothing can follow {?…}".into());
            }
            template.extend(literal);
        }
        let between = template.literals.get(1..template.variables.len()).unwrap_or_default();
        if between.iter().any(String::is_empty) {
            return Err("two variables have nothing between them".into());
        }
        Ok(template)
    }

    /// Section 2.2.
    fn add(&mut self, expression: &str) -> Result<(), String> {
        let names = expression.trim_start_matches(['+', '#', '/', '.', '?', '&']);
        let operator = &expression[..expression.len() - names.len()];
        for (index, name) in names.split(',').enumerate() {
            let (name, is_exploded) = name.strip_suffix('*').map_or((name, false), |it| (it, true));
            let is_name = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
            if name.is_empty() || !name.chars().all(is_name) || operator.len() > 1 {
                return Err(format!("{{{expression}}} is not supported"));
            }
            match (operator, index) {
                ("?" | "&", _) => {
                    self.query.push(name.into());
                    continue;
                }
                _ if !self.query.is_empty() => return Err("nothing can follow {?…}".into()),
                ("/" | ".", _) | ("#", 0) => self.extend(operator),
                (_, 0) => {}
                _ => self.extend(","),
            }
            let is_wide = is_exploded || matches!(operator, "+" | "#");
            if is_wide && self.wide.replace(self.variables.len()).is_some() {
                return Err("only one variable can span slashes".into());
            }
            self.variables.push(name.into());
            self.literals.push(String::new());
        }
        Ok(())
    }

    fn extend(&mut self, literal: &str) {
        if let Some(last) = self.literals.last_mut() {
            last.push_str(literal);
        }
    }

    /// The values as an object of strings, if the URI fits.
    pub(super) fn find(&self, uri: &str) -> Option<Json> {
        let (path, query) =
            uri.split_once('?').filter(|_| !self.query.is_empty()).unwrap_or((uri, ""));
        let mut found = Object::new();
        for (index, written) in self.cut(path)?.into_iter().enumerate() {
            let is_wide = self.wide == Some(index);
            let value = percent_decode_str(written).decode_utf8().ok()?;
            let fits = !written.is_empty() && (is_wide || !written.contains(['/', '?', '#']));
            if !fits || escapes(&value, is_wide && !self.literals[index].ends_with('/')) {
                return None;
            }
            found.string(&self.variables[index], &value);
        }
        for name in &self.query {
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            if let Some((_, value)) = pairs.find(|(key, _)| key == name) {
                found.string(name, &value);
            }
        }
        Some(found.into_json())
    }

    /// The variables before the wide one are as short as they can be, and so are those after it.
    fn cut<'a>(&self, path: &'a str) -> Option<Vec<&'a str>> {
        let (count, mut rest) = (self.variables.len(), path.strip_prefix(&*self.literals[0])?);
        let Some(middle) = self.wide.or(count.checked_sub(1)) else {
            return rest.is_empty().then(Vec::new);
        };
        rest = rest.strip_suffix(&*self.literals[count])?;
        let mut values = alloc::vec![""; count];
        for (value, next) in values[..middle].iter_mut().zip(&self.literals[1..]) {
            (*value, rest) = rest.split_once(&**next)?;
        }
        for index in (middle + 1..count).rev() {
            (rest, values[index]) = rest.rsplit_once(&*self.literals[index])?;
        }
        values[middle] = rest;
        Some(values)
    }
}

/// Whether a handler that joins this value to a directory would be led out of it.
fn escapes(value: &str, may_be_absolute: bool) -> bool {
    value.contains('\0')
        || value.split(['/', '\\']).any(|segment| segment == "..")
        || !may_be_absolute && value.starts_with(['/', '\\'])
}
