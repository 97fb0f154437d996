//! Finds functions by the names that people give them.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use super::graph::{CallGraph, Id};
use crate::error::{Error, Result};

type Index = BTreeMap<String, Vec<Id>>;

#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    symbols: Index,
    /// Copies such as `f.constprop.0`, under the name of their original.
    clones: Index,
    /// Set when the names are a linker's.
    pub(super) demangler: Option<fn(&str) -> String>,
    /// Demangling is slow, so this waits for a name that is no symbol.
    demangled: OnceLock<Index>,
}

impl Names {
    pub(super) fn add(&mut self, symbol: &str, id: Id) {
        self.symbols.entry(symbol.to_owned()).or_default().push(id);
        if let Some((original, _)) = symbol.split_once('.').filter(|_| self.demangler.is_some()) {
            self.clones.entry(original.to_owned()).or_default().push(id);
        }
    }

    pub(super) fn readable(&self, symbol: &str) -> String {
        self.demangler.map_or_else(|| symbol.to_owned(), |demangle| demangle(symbol))
    }

    pub(super) fn symbols(&self) -> impl Iterator<Item = &str> {
        self.symbols.keys().map(String::as_str)
    }

    /// The functions with this symbol or else this demangled name, with or without parameters.
    pub(super) fn get(&self, name: &str) -> &[Id] {
        let demangled = || self.demangler.and_then(|_| self.demangled().get(name));
        self.symbols.get(name).or_else(demangled).map_or(&[], Vec::as_slice)
    }

    pub(super) fn clones_of(&self, name: &str) -> &[Id] {
        self.clones.get(name).map_or(&[], Vec::as_slice)
    }

    fn demangled(&self) -> &Index {
        self.demangled.get_or_init(|| {
            let mut index = Index::new();
            for (symbol, ids) in &self.symbols {
                let full = self.readable(symbol);
                if let Some((bare, _)) = full.rsplit_once('(') {
                    index.entry(bare.to_owned()).or_default().extend(ids);
                }
                index.entry(full).or_default().extend(ids);
            }
            index
        })
    }
}

impl CallGraph {
    /// The functions that `NAME` or `FILE:NAME` stands for.
    pub(super) fn named(&self, name: &str) -> Vec<Id> {
        self.find(name, |name| self.names.get(name).to_vec())
    }

    /// The same with the compiler's copies of them, to which annotations apply too.
    pub(super) fn named_with_clones(&self, name: &str) -> Vec<Id> {
        self.find(name, |name| [self.names.get(name), self.names.clones_of(name)].concat())
    }

    fn find(&self, name: &str, look_up: impl Fn(&str) -> Vec<Id>) -> Vec<Id> {
        let mut ids = look_up(name);
        if let Some((file, name)) = name.split_once(':').filter(|_| ids.is_empty()) {
            let endings = [format!("/{file}"), format!("({file})")];
            let is_it = |own: &str| own == file || endings.iter().any(|end| own.ends_with(end));
            ids = look_up(name);
            ids.retain(|&id| self.nodes[id].file.as_deref().is_some_and(is_it));
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// `ids`, unless `name` found none.
    pub(super) fn require(&self, name: &str, ids: Vec<Id>) -> Result<Vec<Id>> {
        if ids.is_empty() {
            return Err(Error::unknown("function", name, self.names.symbols()));
        }
        Ok(ids)
    }

    /// A name that finds this function and, where a file tells them apart, no other.
    pub(super) fn distinct_name(&self, id: Id) -> String {
        let node = &self.nodes[id];
        match &node.file {
            Some(file) if self.names.symbols.get(&node.name).is_some_and(|ids| ids.len() > 1) => {
                format!("{file}:{}", node.name)
            }
            _ => node.name.clone(),
        }
    }
}
