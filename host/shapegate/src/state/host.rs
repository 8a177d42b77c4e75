//! Binds and judges for one state. Most of that takes microseconds and is done in place. Work that
//! is large, or runs out of its lane's time, goes to a longer lane, so other exchanges keep their pace.

use std::sync::Arc;

use bytes::Bytes;
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter, sync::Cache};
use shapegate_answer::{Context, Finish, Judgement, Limit, Schema, Stop, Terms, Verdict};
use shapegate_dialect::Notation;
use shapegate_enforce::{Binding, Fault, Host, Lane, Limits, Pending, Reason, Wanted};

use crate::{
    config,
    memory::{MEMORY, tree_bytes},
    offload,
};

/// The largest new schema that a serving thread tries.
const QUICK_SCHEMA: usize = 4 << 10;
/// The tree of an answer up to this size is part of what any request is counted at.
const TINY_ANSWER: usize = 512;
/// How many times its own tree a schema takes while it is compiled.
const COMPILING: usize = 8;
const CACHED_SCHEMAS: usize = 1024;
const CACHED_BYTES: usize = 128 << 20;

pub struct CachingHost {
    limits: Limits,
    buffered: usize,
    bindings: Cache<Key, Entry, ByWeight>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    contracts: [Option<Arc<str>>; 2],
    schema: Option<(Bytes, Notation)>,
    name: Option<String>,
    arguments: bool,
}

type Bound = Result<Arc<Binding>, Fault>;

#[derive(Clone)]
struct Entry {
    bound: Bound,
    weight: u64,
}

impl CachingHost {
    pub fn new(limits: &config::Limits) -> Arc<Self> {
        // A schema must fit in a shard.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(CACHED_SCHEMAS)
            .weight_capacity(CACHED_BYTES.min(limits.buffered / 8) as u64)
            .build()
            .expect("all options are set");
        let hasher = DefaultHashBuilder::default();
        let bindings = Cache::with_options(options, ByWeight, hasher, Default::default());
        Arc::new(Self { limits: limits.exchange(), buffered: limits.buffered, bindings })
    }

    async fn bind_and_keep(&self, key: Key, wanted: Wanted) -> Bound {
        let fresh = async {
            let raw = wanted.schema.as_ref().map_or(&[][..], |wire| &wire.raw);
            let _work = MEMORY.for_work(COMPILING * tree_bytes(raw), self.buffered).await;
            let mut lane = Lane::by_size(raw.len(), QUICK_SCHEMA);
            let bound = loop {
                offload::move_to(lane).await;
                let schema_time = lane.time().min(self.limits.schema_time);
                match (wanted.bind(&Limits { schema_time, ..self.limits }), lane.next()) {
                    (Err(fault), Some(next)) if fault.reason == Reason::SchemaLimit => lane = next,
                    (bound, _) => break bound,
                }
            };
            tracing::debug!(?lane, is_usable = bound.is_ok(), "a schema was compiled");
            Ok::<_, Fault>(self.weigh(raw.len() + wanted.name().map_or(0, str::len), bound))
        };
        self.bindings.get_or_insert_async(&key, fresh).await?.bound
    }

    /// Counts a binding's memory for as long as the cache or an exchange holds it.
    fn weigh(&self, key_bytes: usize, bound: Bound) -> Entry {
        let own = bound.as_ref().ok().and_then(|binding| binding.request_schema.as_ref());
        // The text is kept as the key, and once more as the prompt.
        let bytes = 1024 + 2 * key_bytes + own.map_or(0, Schema::footprint);
        if let Ok(binding) = &bound {
            if own.is_some() && bytes > self.buffered / 4 {
                let cause =
                    "the request's schema compiles to more than a quarter of limits.buffered";
                return self.weigh(key_bytes, Err(Fault::new(Reason::SchemaLimit, cause)));
            }
            let mut share = MEMORY.holding(self.buffered);
            share.add(bytes);
            binding.kept.get_or_init(|| Box::new(share));
        }
        // One schema may be larger than the cache, or it would be compiled for each request.
        Entry { bound, weight: (bytes as u64).min(self.bindings.capacity() / 4 * 3).max(1) }
    }
}

impl Host for CachingHost {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn bind(&self, wanted: Wanted) -> Pending<'_, Bound> {
        let key = Key {
            contracts: wanted.contract.names(),
            schema: wanted.schema.as_ref().map(|wire| (wire.raw.clone(), wire.notation)),
            name: wanted.name().map(str::to_owned),
            arguments: wanted.tool.is_some(),
        };
        match wanted.check_size(&self.limits).map(|()| self.bindings.get(&key)).transpose() {
            Some(known) => Box::pin(std::future::ready(known.and_then(|entry| entry.bound))),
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
            let (mut hurried, mut lane) = (terms.clone(), Lane::for_judging(text, terms));
            let mut _work = None;
            if (TINY_ANSWER..=terms.limits.answer_bytes).contains(&text.len()) {
                offload::before_scanning(text.len()).await;
                match tree_bytes(text.as_bytes()) {
                    tree if tree > self.buffered => {
                        hurried.limits.answer_bytes = self.buffered / tree.div_ceil(text.len())
                    }
                    tree => _work = Some(MEMORY.for_work(tree, self.buffered).await),
                }
            }
            loop {
                hurried.limits.time = lane.time().min(terms.limits.time);
                let judge = || shapegate_answer::judge(text, finish, &hurried, &context);
                let judgement = match lane {
                    Lane::Serving => judge().await,
                    _ => Box::pin(offload::within(lane, judge())).await,
                };
                match (&judgement.verdict, lane.next()) {
                    (Verdict::PastLimit(Limit::Time), Some(next)) => lane = next,
                    _ => return judgement,
                }
            }
        })
    }

    fn follow_in<'a>(
        &'a self,
        lane: Lane,
        text: &'a str,
        following: Pending<'a, Result<(), Stop>>,
    ) -> Pending<'a, Result<(), Stop>> {
        Box::pin(async move {
            offload::before_scanning(text.len()).await;
            let tree = tree_bytes(text.as_bytes());
            if tree > self.buffered {
                return Err(Limit::AnswerBytes.into());
            }
            let _work = MEMORY.for_work(tree, self.buffered).await;
            offload::within(lane, following).await
        })
    }
}

#[derive(Clone)]
struct ByWeight;

impl Weighter<Key, Entry> for ByWeight {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        entry.weight
    }
}
