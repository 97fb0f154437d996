//! A codelet's name, split into its family and template arguments.

use std::fmt;

use crate::target::ElementType;

/// `family<argument,..>`, with one spelling for each argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TemplateName {
    pub(crate) family: String,
    pub(crate) arguments: Vec<String>,
}

impl TemplateName {
    /// A name that does not end in a bracketed list is a family without arguments.
    pub(crate) fn parse(name: &str) -> Self {
        let name = name.trim();
        let Some((family, list)) = name.strip_suffix('>').and_then(|open| open.split_once('<'))
        else {
            return Self { family: name.to_owned(), arguments: Vec::new() };
        };
        let mut depth = 0_i64;
        let ends_argument = |mark: char| {
            depth += i64::from(matches!(mark, '<' | '(')) - i64::from(matches!(mark, '>' | ')'));
            mark == ',' && depth == 0
        };
        let arguments = list.split(ends_argument).map(canonical_argument).collect();
        Self { family: family.trim_end().to_owned(), arguments }
    }
}

fn canonical_argument(argument: &str) -> String {
    let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut joined = String::with_capacity(argument.len());
    for word in argument.split_whitespace() {
        if joined.ends_with(is_word) && word.starts_with(is_word) {
            joined.push(' ');
        }
        joined.push_str(word);
    }
    match ElementType::built_in(&joined) {
        Some(element) if !joined.contains("::") => element.to_string(),
        _ => joined,
    }
}

impl fmt::Display for TemplateName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.family)?;
        if self.arguments.is_empty() { Ok(()) } else { write!(f, "<{}>", self.arguments.join(",")) }
    }
}
