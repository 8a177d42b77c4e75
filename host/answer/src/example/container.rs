//! Objects and arrays.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Map, Value};

use super::{Search, TRIES, Wish, string};
use crate::{
    prompt::shape::{Shape, count, dependent_fields},
    schema::Node,
    subschemas::Subschemas,
};

type Fill<'a> = fn(&mut Search<'a>, &Shape<'a>, Wish, bool) -> Option<Value>;

impl<'a> Search<'a> {
    /// Fills a container with what is optional and then without, until the whole meets `nodes`.
    pub(super) fn container(
        &mut self,
        nodes: &[Node<'a>],
        shape: &Shape<'a>,
        wish: Wish,
        fill: Fill<'a>,
    ) -> Option<Value> {
        let room = match wish.room {
            Some(room) => Some(room.checked_sub(1)?),
            None => None,
        };
        let ample = room.is_none() || wish.nth > 0;
        for round in 0..8 {
            // If what is required cannot be made, another round cannot help.
            let value = fill(
                self,
                shape,
                Wish { nth: wish.nth + round / 2, room },
                ample == (round % 2 == 0),
            )?;
            if let Some(value) = self.first_met(nodes, [value]) {
                return Some(value);
            }
        }
        None
    }

    pub(super) fn object(&mut self, shape: &Shape<'a>, wish: Wish, ample: bool) -> Option<Value> {
        let fields = shape.fields();
        let mut required: IndexSet<_> =
            fields.iter().filter(|(_, field)| field.required).map(|(name, _)| *name).collect();
        let dependents: Vec<_> = shape.nodes().flat_map(dependent_fields).collect();
        let mut followed = 0;
        while let Some(&name) = required.get_index(followed).filter(|_| !self.is_spent()) {
            required.extend(
                dependents
                    .iter()
                    .filter(|(given, _)| *given == name)
                    .flat_map(|(_, others)| others),
            );
            followed += 1;
        }

        let least = shape.least("minProperties").max(usize::from(ample && fields.is_empty()));
        let wanted = if ample { shape.most("maxProperties") } else { least };
        let mut spare = wanted.saturating_sub(required.len());
        let mut object = Map::new();
        let names: IndexSet<_> = fields.keys().chain(&required).copied().collect();
        for (subschemas, name) in names.into_iter().enumerate() {
            // Fields change at different rates, so that unique items get many combinations.
            let wish = Wish { nth: wish.nth / (subschemas + 1), ..wish };
            if required.contains(name) {
                object.insert(name.to_owned(), self.value(&field_nodes(shape, name), wish)?);
            } else if spare > 0
                && let Some(value) = self.value(&field_nodes(shape, name), wish)
            {
                object.insert(name.to_owned(), value);
                spare -= 1;
            }
        }
        for nth in 0..least.saturating_add(TRIES) {
            if object.len() >= least || self.is_spent() {
                break;
            }
            if let Some(name) = self.free_name(shape, nth)
                && let Some(value) = self.value(&field_nodes(shape, &name), wish)
            {
                object.insert(name, value);
            }
        }
        Some(object.into())
    }

    /// A name for an entry of a map, if the object is one.
    fn free_name(&mut self, shape: &Shape<'a>, nth: usize) -> Option<String> {
        let names = shape.children("propertyNames");
        let pattern = shape.nodes().flat_map(|node| node.named("patternProperties")).next();
        match pattern {
            _ if !names.is_empty() => {
                self.value(&names, Wish { nth, room: Some(0) })?.as_str().map(str::to_owned)
            }
            Some((pattern, _)) => string::matching(pattern, 3, nth),
            None => Some(format!("key{}", nth + 1)),
        }
    }

    pub(super) fn array(&mut self, shape: &Shape<'a>, wish: Wish, ample: bool) -> Option<Value> {
        let prefix = shape.nodes().map(|node| node.prefix_items().count()).max().unwrap_or(0);
        let contains = shape.children("contains");
        let containing = shape
            .values("minContains")
            .filter_map(count)
            .max()
            .unwrap_or(usize::from(!contains.is_empty()));
        let least = shape.least("minItems").max(containing);
        let wanted = if ample {
            least.max(prefix.saturating_add(containing)).max(1).min(shape.most("maxItems"))
        } else {
            least
        };
        let unique = shape.values("uniqueItems").any(|unique| *unique == true);

        let (mut items, mut seen, mut nth) = (Vec::new(), HashSet::new(), wish.nth);
        while items.len() < wanted {
            let subschemas = items.len();
            let mut nodes: Vec<_> =
                Subschemas::new(shape.nodes()).item(subschemas).nodes().collect();
            if wanted - subschemas <= containing {
                nodes.extend(&contains);
            }
            let mut values = (nth..nth + TRIES)
                .map_while(|nth| Some((nth, self.value(&nodes, Wish { nth, ..wish })?)));
            match values.find(|(_, item)| !unique || seen.insert(item.to_string())) {
                Some((used, item)) => {
                    items.push(item);
                    nth = used + 1;
                }
                None if subschemas < least => return None,
                None => break,
            }
        }
        Some(items.into())
    }
}

/// The subschemas that govern a field.
fn field_nodes<'a>(shape: &Shape<'a>, name: &str) -> Vec<Node<'a>> {
    Subschemas::new(shape.nodes()).member(name).nodes().collect()
}
