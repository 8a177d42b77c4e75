//! Binds and judges for one state. Most answers take microseconds and are judged in place. The rest,
//! and new schemas, go to other threads, so that other exchanges keep their pace.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use quick_cache::{Weighter, sync::Cache};
use shapegate_answer::{Context, Finish, Judgement, Limit, Schema, Terms, Verdict};
use shapegate_dialect::Notation;
use shapegate_enforce::{Binding, Fault, Host, Limits, Pending, Reason, Wanted};
use tokio::runtime::Handle;

use crate::offload::off_thread;

const QUICK_BYTES: usize = 32 << 10;
const QUICK_TIME: Duration = Duration::from_millis(2);
/// The cache has a shard for each 32 of these, and one schema must fit in a shard.
const CACHED_SCHEMAS: usize = 128;
const CACHED_BYTES: u64 = 128 << 20;

pub struct CachingHost {
    limits: Limits,
    bindings: Cache<Key, Bound, Footprint>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    contracts: [Option<Arc<str>>; 2],
    schema: Option<(Bytes, Notation)>,
    name: Option<String>,
    arguments: bool,
}

type Bound = Result<Arc<Binding>, Fault>;

impl CachingHost {
    pub fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            limits,
            bindings: Cache::with_weighter(CACHED_SCHEMAS, CACHED_BYTES, Footprint),
        })
    }

    async fn bind_and_keep(&self, key: Key, wanted: Wanted) -> Bound {
        let limits = self.limits;
        let fresh = async {
            match off_thread(move || wanted.bind(&limits)).await {
                // A busy moment can cause it, so it is not remembered.
                Err(fault) if fault.reason == Reason::SchemaLimit => Err(fault),
                lasting => Ok(lasting),
            }
        };
        self.bindings.get_or_insert_async(&key, fresh).await?
    }
}

impl Host for CachingHost {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn bind(&self, wanted: Wanted) -> Pending<'_, Bound> {
        let key = Key {
            contracts: [wanted.contract.name.clone(), wanted.contract.added_to.clone()],
            schema: wanted.schema.as_ref().map(|wire| (wire.raw.clone(), wire.notation)),
            name: wanted.name().map(str::to_owned),
            arguments: wanted.tool.is_some(),
        };
        match wanted.check_size(&self.limits).map(|()| self.bindings.get(&key)).transpose() {
            Some(known) => Box::pin(std::future::ready(known.flatten())),
            None => Box::pin(self.bind_and_keep(key, wanted)),
        }
    }

    fn judge<'a>(
        &'a self,
        text: &'a str,
        finish: Finish,
        terms: &'a Terms,
        context: Arc<dyn Context>,
    ) -> Pending<'a, Judgement> {
        Box::pin(async move {
            if text.len() <= QUICK_BYTES && terms.schema.is_interruptible() {
                let mut quick = terms.clone();
                quick.limits.time = QUICK_TIME.min(terms.limits.time);
                let judgement = shapegate_answer::judge(text, finish, &quick, &context).await;
                if judgement.verdict != Verdict::PastLimit(Limit::Time) {
                    return judgement;
                }
            }
            let (text, terms) = (text.to_owned(), terms.clone());
            off_thread(move || {
                Handle::current().block_on(shapegate_answer::judge(&text, finish, &terms, &context))
            })
            .await
        })
    }
}

/// The bytes that an entry keeps alive.
#[derive(Clone)]
struct Footprint;

impl Weighter<Key, Bound> for Footprint {
    fn weight(&self, key: &Key, bound: &Bound) -> u64 {
        let text = key.schema.as_ref().map_or(0, |(raw, _)| raw.len())
            + key.name.as_ref().map_or(0, String::len);
        let own = bound.as_ref().ok().and_then(|binding| binding.request_schema.as_ref());
        // The text is kept as the key, and once more as the prompt.
        (1024 + 2 * text + own.map_or(0, Schema::footprint)) as u64
    }
}
