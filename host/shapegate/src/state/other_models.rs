//! Checks `confirm` and `escalate_to`, and sets apart the upstreams that only they may reach.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use shapegate_enforce::{Contract, Model};

use crate::{
    config::{Config, ConfigFile},
    net::key::Key,
    upstream::Upstream,
};

/// Takes those with a `key_env` out of `upstreams`.
pub fn take_keyed(
    file: &ConfigFile,
    upstreams: &mut IndexMap<String, Arc<Upstream>>,
) -> Result<IndexMap<String, (Arc<Upstream>, Key)>> {
    let mut keyed = IndexMap::new();
    for (name, config) in &file.config.upstreams {
        let Some(variable) = &config.key_env else { continue };
        let cite = || file.cite(&["upstreams", name, "key_env"]);
        ensure!(
            name != "default",
            "{}: `default` serves apps, which bring their own keys; give this upstream another name",
            cite()
        );
        let key = Key::from_env(variable).with_context(cite)?;
        keyed.extend(upstreams.shift_remove(name).map(|it| (name.clone(), (it, key))));
    }
    Ok(keyed)
}

pub fn check(file: &ConfigFile, contract: &Contract) -> Result<()> {
    let config = &file.config;
    let table = contract.name.as_deref().map_or(vec!["defaults"], |name| vec!["contracts", name]);
    let cite = |keys: &[&str]| file.cite(&[&table, keys].concat());
    if let Some(model) = &contract.settings.escalate_to {
        check_model(config, model).with_context(|| cite(&["escalate_to"]))?;
    }
    let Some(confirm) = &contract.confirm else { return Ok(()) };
    check_model(config, &confirm.model()).with_context(|| cite(&["confirm"]))?;
    ensure!(
        confirm.share.is_none_or(|share| (0.0..=1.0).contains(&share)),
        "{}: it must be from 0 to 1, as in 0.05 for 5%",
        cite(&["confirm", "share"])
    );
    let paths = || cite(&["confirm", "paths"]);
    ensure!(!confirm.paths.is_empty(), "{}: give a path, or \"\" for the whole answer", paths());
    if let Some(schema) = &contract.schema
        && let Some(path) = confirm.paths.iter().find(|path| !path.fits(schema))
    {
        bail!("{}: the contract's schema has no field {path}", paths());
    }
    Ok(())
}

fn check_model(config: &Config, model: &Model) -> Result<()> {
    ensure!(!model.name.trim().is_empty(), "the model's name is empty");
    let Some(name) = model.upstream.as_deref() else { return Ok(()) };
    let other = config.upstreams.get(name);
    let other = other.with_context(|| format!("the config has no upstream {name:?}"))?;
    let dialect = other.dialect;
    let mut for_apps = (config.upstreams.iter())
        .filter(|(own, upstream)| *own != name && upstream.key_env.is_none())
        .map(|(_, upstream)| upstream.dialect)
        .peekable();
    ensure!(
        name == "default" || for_apps.peek().is_none() || for_apps.any(|own| own == dialect),
        "the upstream {name:?} has the dialect {}, and no upstream that serves apps has; shapegate \
         does not translate, so give both the same `dialect`",
        dialect.get().name()
    );
    Ok(())
}
