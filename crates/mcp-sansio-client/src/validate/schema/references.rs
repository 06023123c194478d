//! What a `$ref` refers to: a part of the same schema, or of a draft's own meta-schema.

use std::collections::HashMap;
use std::ptr;

use percent_encoding::percent_decode_str;
use referencing::{Draft, SPECIFICATIONS, Uri, uri};
use serde_json::Value;

use super::budget::Budget;
use super::failure::{Failure, unusable};

/// Each `$id` is relative to the one around it, so a long one would be copied into them all.
const MAX_URI_BYTES: usize = 2 << 10;

/// A subschema, and the index of its resource.
pub(super) type Located<'a> = (&'a Value, usize);

/// A document, or a subschema with an `$id` (Core 4.3.5).
pub(super) struct Resource<'a> {
    uri: Uri<String>,
    root: &'a Value,
    pub(super) draft: Draft,
    anchors: HashMap<&'a str, &'a Value>,
    /// A `$recursiveAnchor` is the one with an empty name.
    pub(super) dynamic_anchors: HashMap<&'a str, &'a Value>,
}

#[derive(Default)]
pub(super) struct Resources<'a> {
    pub(super) all: Vec<Resource<'a>>,
    by_uri: HashMap<String, usize>,
    by_subschema: HashMap<*const Value, usize>,
}

impl<'a> Resources<'a> {
    pub(super) fn of(root: &'a Value, budget: &mut Budget<'_>) -> Result<Self, Failure> {
        let mut resources = Self::default();
        let uri = uri::from_str("json-schema:///").map_err(unusable)?;
        resources.add_document(uri, root, budget).map(|_| resources)
    }

    /// `schema`, which is found within the resource `outer`.
    pub(super) fn locate(&self, schema: &'a Value, outer: usize) -> Located<'a> {
        (schema, self.by_subschema.get(&ptr::from_ref(schema)).copied().unwrap_or(outer))
    }

    pub(super) fn resolve(
        &mut self,
        reference: &str,
        from: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Located<'a>, Failure> {
        budget.read(reference.len())?;
        let nowhere = || unusable(format_args!("{reference:?} refers to nothing in the schema"));
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let index = if document.is_empty() {
            from
        } else {
            let uri = self.absolute(document, from, budget)?;
            match self.by_uri.get(uri.as_str()) {
                Some(&index) => index,
                None => {
                    let known = SPECIFICATIONS.resolver(uri.clone()).lookup("");
                    self.add_document(uri, known.map_err(|_| nowhere())?.contents(), budget)?
                }
            }
        };
        let (resource, fragment) = (&self.all[index], percent_decode_str(fragment));
        let target = match &*fragment.decode_utf8_lossy() {
            pointer if pointer.is_empty() || pointer.starts_with('/') => {
                resource.root.pointer(pointer)
            }
            name => resource.anchors.get(name).copied(),
        };
        Ok(self.locate(target.ok_or_else(nowhere)?, index))
    }

    fn absolute(
        &self,
        relative: &str,
        base: usize,
        budget: &mut Budget<'_>,
    ) -> Result<Uri<String>, Failure> {
        let base = &self.all[base].uri;
        let length = base.as_str().len() + relative.len();
        if length > MAX_URI_BYTES {
            return Err(Failure::Limit("a URI is longer than the limit of 2 KiB".into()));
        }
        budget.spend(length)?;
        uri::resolve_against(&base.borrow(), relative).map_err(unusable)
    }

    fn add_document(
        &mut self,
        uri: Uri<String>,
        root: &'a Value,
        budget: &mut Budget<'_>,
    ) -> Result<usize, Failure> {
        let document = self.add_resource(uri, root, Draft::Draft202012)?;
        let mut pending = vec![(root, document)];
        while let Some((schema, mut index)) = pending.pop() {
            budget.spend(1)?;
            let draft = self.all[index].draft;
            let is_ignored = draft <= Draft::Draft7 && schema.get("$ref").is_some();
            let id = schema[draft.id_keyword()].as_str().filter(|_| !is_ignored).unwrap_or("");
            let (id, old_anchor) = id.split_once('#').unwrap_or((id, ""));
            if !id.is_empty() {
                index = self.add_resource(self.absolute(id, index, budget)?, schema, draft)?;
            }
            self.by_subschema.insert(schema, index);

            let resource = &mut self.all[index];
            let dynamic = schema["$dynamicAnchor"].as_str();
            let names = [Some(old_anchor), schema["$anchor"].as_str(), dynamic];
            let names = names.into_iter().flatten().filter(|name| !name.is_empty());
            resource.anchors.extend(names.map(|name| (name, schema)));
            let is_recursive = schema["$recursiveAnchor"] == true && ptr::eq(schema, resource.root);
            let dynamic = dynamic.into_iter().chain(is_recursive.then_some(""));
            resource.dynamic_anchors.extend(dynamic.map(|name| (name, schema)));
            pending.extend(resource.draft.subresources_of(schema).map(|inner| (inner, index)));
        }
        Ok(self.locate(root, document).1)
    }

    fn add_resource(
        &mut self,
        uri: Uri<String>,
        root: &'a Value,
        outer: Draft,
    ) -> Result<usize, Failure> {
        let draft = outer.detect(root);
        if draft == Draft::Unknown {
            return Err(unusable(format_args!("its dialect {} is unknown", root["$schema"])));
        }
        self.by_uri.insert(uri.as_str().into(), self.all.len());
        let (anchors, dynamic_anchors) = Default::default();
        self.all.push(Resource { uri, root, draft, anchors, dynamic_anchors });
        Ok(self.all.len() - 1)
    }
}
