//! An answer as a tree and as text, each made when it is first needed.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use serde_json::Value;

use crate::flat::Flat;

/// What rules are shown. It is cheap to clone, and dereferences to its tree.
#[derive(Clone)]
pub struct AnswerJson(Arc<Forms>);

/// At least one is there.
#[derive(Clone, Default)]
struct Forms {
    tree: OnceLock<Value>,
    text: OnceLock<String>,
}

impl AnswerJson {
    /// Compact JSON.
    pub fn text(&self) -> &String {
        self.0.text.get_or_init(|| serde_json::to_string(&**self).expect("a value is JSON"))
    }

    pub(crate) fn edit(&mut self) -> &mut Value {
        let _: &Value = self;
        let forms = Arc::make_mut(&mut self.0);
        forms.text.take();
        forms.tree.get_mut().expect("it has just been made")
    }
}

impl From<Value> for AnswerJson {
    fn from(tree: Value) -> Self {
        Self(Arc::new(Forms { tree: tree.into(), ..Forms::default() }))
    }
}

impl From<Flat<'_>> for AnswerJson {
    fn from(flat: Flat<'_>) -> Self {
        Self(Arc::new(Forms { text: flat.to_compact().into(), ..Forms::default() }))
    }
}

impl Deref for AnswerJson {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.0.tree.get_or_init(|| {
            let flat = self.0.text.get().and_then(|text| Flat::parse(text, usize::MAX));
            flat.expect("the text was written from such a list").root().to_value()
        })
    }
}
