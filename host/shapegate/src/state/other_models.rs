//! Checks `confirm` and `escalate_to`.

use anyhow::{Context, Result, bail, ensure};
use shapegate_enforce::{Contract, Model};

use crate::config::{Config, ConfigFile};

pub fn check(file: &ConfigFile, contract: &Contract) -> Result<()> {
    let config = &file.config;
    let table = contract.name.as_deref().map_or(vec!["defaults"], |name| vec!["contracts", name]);
    let cite = |keys: &[&str]| file.cite(&[&table, keys].concat());
    if let Some(model) = &contract.settings.escalate_to {
        check_model(config, model).with_context(|| cite(&["escalate_to"]))?;
    }
    let Some(confirm) = &contract.confirm else { return Ok(()) };
    check_model(config, &confirm.model()).with_context(|| cite(&["confirm"]))?;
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
