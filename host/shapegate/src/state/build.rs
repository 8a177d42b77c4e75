//! Builds a whole state from a config, checking everything.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;
use serde_json::Value;
use shapegate_answer::{Rule, Schema, SchemaOptions};
use shapegate_enforce::{
    Binding, Contract, ContractConfig, Contracts, Host, RuleConfig, check_fallback,
};
use shapegate_sandbox::{RuleOptions, Sandbox, Table};

use super::{
    host::CachingHost,
    loaded::{LoadedPlugin, State},
    other_models,
    sources::Sources,
    table::LoadedTable,
};
use crate::{
    config::{ConfigFile, UpstreamConfig},
    files,
    net::{key::Key, tls},
    upstream::Upstream,
};

/// A sandbox that keeps compiled code in the config's data folder.
pub fn sandbox(file: &ConfigFile) -> Result<Sandbox> {
    Sandbox::new(file.data_dir().ok().map(|folder| folder.join("cache")))
}

/// For a command that needs a state once.
pub async fn load(file: ConfigFile) -> Result<State> {
    let sandbox = sandbox(&file)?;
    build(file, &sandbox, None, &mut Sources::default()).await
}

/// Notes every file that it looks for in `sources`, whether it succeeds or not.
pub async fn build(
    file: ConfigFile,
    sandbox: &Sandbox,
    previous: Option<&State>,
    sources: &mut Sources,
) -> Result<State> {
    let config = &file.config;
    let host = CachingHost::new(&config.limits);
    let mut builder = Builder {
        file: &file,
        host: &*host,
        sandbox,
        previous,
        sources,
        plugins: IndexMap::new(),
        tables: HashMap::new(),
    };

    let (mut upstreams, mut keyed_upstreams) = (IndexMap::new(), IndexMap::new());
    for (name, upstream) in &config.upstreams {
        match builder.upstream(name, upstream)? {
            (upstream, None) => drop(upstreams.insert(name.clone(), upstream)),
            (upstream, Some(key)) => drop(keyed_upstreams.insert(name.clone(), (upstream, key))),
        }
    }
    let tls = config.tls.as_ref().map(|tls| {
        let [cert, key] = [&tls.cert_file, &tls.key_file].map(|path| file.resolve(path));
        tls::acceptor(builder.sources.note(&cert), builder.sources.note(&key))
    });
    let tls = tls.transpose().with_context(|| file.cite(&["tls"]))?;
    if let Some(budget) = config.reask_budget {
        ensure!(
            budget.share >= 0.0,
            "{}: it cannot be negative",
            file.cite(&["reask_budget", "share"])
        );
    }
    ensure!(
        config.journal.max_size >= bytesize::ByteSize::mib(1),
        "{}: it must be at least 1 MiB",
        file.cite(&["journal", "max_size"])
    );
    builder.refuse_ties()?;

    let usual = [RuleConfig { plugin: "enum-normalize".into(), ..RuleConfig::default() }];
    let shared =
        builder.rules(config.defaults.rules.as_deref().unwrap_or(&usual), &["defaults"]).await?;
    let defaults = builder.contract(None, &ContractConfig::default(), &shared).await?;
    let mut named = IndexMap::new();
    for (name, contract) in &config.contracts {
        named.insert(name.clone(), builder.contract(Some(name), contract, &shared).await?);
    }

    let (Builder { plugins, tables, .. }, contracts) = (builder, Contracts { defaults, named });
    Ok(State { file, upstreams, keyed_upstreams, tls, contracts, plugins, tables, host })
}

struct Builder<'a> {
    file: &'a ConfigFile,
    host: &'a dyn Host,
    sandbox: &'a Sandbox,
    previous: Option<&'a State>,
    sources: &'a mut Sources,
    plugins: IndexMap<String, LoadedPlugin>,
    tables: HashMap<PathBuf, LoadedTable>,
}

impl Builder<'_> {
    /// Also gives the operator's own key, if it has a `key_env`.
    fn upstream(
        &mut self,
        name: &str,
        config: &UpstreamConfig,
    ) -> Result<(Arc<Upstream>, Option<Key>)> {
        let file = self.file;
        let ca_file = config.ca_file.as_deref().map(|path| file.resolve(path));
        let ca_file = ca_file.as_deref().map(|path| self.sources.note(path));
        let upstream =
            check_name(name).and_then(|()| Upstream::new(name, config, ca_file, &file.config));
        let cite = || file.cite(&["upstreams", name, "key_env"]);
        ensure!(
            name != "default" || config.key_env.is_none(),
            "{}: `default` serves apps, which bring their own keys; give this upstream another name",
            cite()
        );
        let upstream = upstream.with_context(|| file.cite(&["upstreams", name]))?;
        let key = config.key_env.as_deref().map(Key::from_env).transpose().with_context(cite)?;
        Ok((upstream.into(), key))
    }

    fn refuse_ties(&self) -> Result<()> {
        let contracts = self.file.config.contracts.iter();
        let tables: Vec<_> = contracts
            .filter_map(|(name, contract)| Some((name, contract.matches.as_ref()?)))
            .collect();
        for (index, (name, table)) in tables.iter().enumerate() {
            if let Some((other, _)) = tables[..index].iter().find(|(_, other)| other.may_tie(table))
            {
                bail!(
                    "{}: a request could match both {name:?} and {other:?}, and the tie has no winner; \
                     add a key to one of them",
                    self.file.cite(&["contracts", name, "match"])
                );
            }
        }
        Ok(())
    }

    async fn contract(
        &mut self,
        name: Option<&str>,
        config: &ContractConfig,
        shared: &[Arc<dyn Rule>],
    ) -> Result<Arc<Contract>> {
        let file = self.file;
        let table = ["contracts", name.unwrap_or_default()];
        let cite = |key| file.cite(&[table[0], table[1], key]);
        name.map(check_name).transpose().with_context(|| file.cite(&table))?;

        let settings = config.settings(&file.config.defaults);
        let schema = config
            .schema
            .as_ref()
            .map(|path| load_schema(&file.resolve(path), settings.formats, self.sources));
        let schema = schema.transpose().with_context(|| cite("schema"))?;
        let fallback = config.fallback.as_ref().map(|fallback| match fallback {
            toml::Value::String(path) => {
                files::read_json(self.sources.note(&file.resolve(path.as_ref())))
            }
            value => to_json(value),
        });
        let fallback = fallback.transpose().with_context(|| cite("fallback"))?;

        if let Some(shadow) = &config.shadow {
            let (place, is_known) = (cite("shadow"), file.config.contracts.contains_key(shadow));
            ensure!(is_known, "{place}: the config has no contract {shadow:?}");
            ensure!(name != Some(shadow), "{place}: a contract cannot be its own shadow");
        }

        let own = self.rules(&config.rules, &table).await?;
        let rules: Arc<[_]> = shared.iter().cloned().chain(own).collect();
        let fingerprint =
            |name: &str| (name.to_owned(), self.plugins[name].plugin.fingerprint().to_owned());
        let contract = Arc::new(Contract {
            name: name.map(Arc::from),
            added_to: None,
            schema,
            matches: config.matches.clone(),
            settings,
            shadow: config.shadow.as_deref().map(Arc::from),
            confirm: config.confirm.clone(),
            fallback: fallback.map(|json| json.to_string()),
            plugins: rules.iter().map(|rule| fingerprint(rule.name())).collect(),
            rules,
        });
        other_models::check(file, &contract)?;
        // Without a schema of the contract's own, only a request can show whether it fits.
        if let Some((text, binding)) =
            contract.fallback.as_ref().zip(Binding::alone(&contract, self.host.limits()))
        {
            let checked = check_fallback(self.host, &binding, text).await;
            let unmet = |findings| anyhow!("it does not meet the contract: {findings}");
            checked.map_err(unmet).with_context(|| cite("fallback"))?;
        }
        Ok(contract)
    }

    async fn rules(
        &mut self,
        configs: &[RuleConfig],
        table: &[&str],
    ) -> Result<Vec<Arc<dyn Rule>>> {
        let file = self.file;
        let mut rules = Vec::new();
        for (index, config) in configs.iter().enumerate() {
            let cite = |key| file.cite(&[table, &["rules", &index.to_string(), key]].concat());
            let plugin = self.plugin(&config.plugin).await.with_context(|| cite("plugin"))?.plugin;
            let settings =
                to_json(&config.settings.clone().into()).with_context(|| cite("settings"))?;
            let mut tables = Vec::new();
            for (name, path) in &config.tables {
                let cite =
                    || file.cite(&[table, &["rules", &index.to_string(), "tables", name]].concat());
                tables
                    .push((name.clone(), self.table(file.resolve(path)).await.with_context(cite)?));
            }
            let (tables, reask) = (tables.into_iter().collect(), config.reask.unwrap_or(true));
            let options = RuleOptions { settings: &settings, tables, reask };
            let rule = plugin.rule(options, file.config.limits.plugin()).await;
            rules.push(rule.with_context(|| cite("settings"))?);
        }
        Ok(rules)
    }

    /// A file is read once for all its rules, and not again until it changes.
    async fn table(&mut self, path: PathBuf) -> Result<Arc<Table>> {
        self.sources.note(&path);
        let known = self.tables.get(&path).or_else(|| self.previous?.tables.get(&path));
        let loaded = match known.filter(|known| known.is_current()) {
            Some(known) => known.clone(),
            None => LoadedTable::read(&path).await?,
        };
        let table = loaded.table.clone();
        self.tables.insert(path, loaded);
        Ok(table)
    }

    async fn plugin(&mut self, name: &str) -> Result<LoadedPlugin> {
        if let Some(loaded) = self.plugins.get(name) {
            return Ok(loaded.clone());
        }
        check_name(name)?;
        let path = self.file.config.plugin_file(name);
        let (plugin, bundled) = match fs::read(self.sources.note(&path)) {
            Ok(component) => (
                self.sandbox
                    .load(name, &component)
                    .await
                    .with_context(|| path.display().to_string())?,
                false,
            ),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let component = shapegate_sandbox::bundled(name).ok_or_else(|| {
                    let names = shapegate_sandbox::bundled_names().collect::<Vec<_>>().join(", ");
                    anyhow!(
                        "there is no file {}, and {name:?} is not a bundled plugin ({names})",
                        path.display()
                    )
                })?;
                (self.sandbox.load(name, component).await?, true)
            }
            Err(error) => bail!("cannot read {}: {error}", path.display()),
        };
        let before = self.previous.and_then(|state| state.plugins.get(name));
        let unchanged = before.filter(|before| before.plugin.fingerprint() == plugin.fingerprint());
        let since = unchanged.map_or_else(Timestamp::now, |before| before.since);
        let loaded = LoadedPlugin { plugin, bundled, since };
        self.plugins.insert(name.to_owned(), loaded.clone());
        Ok(loaded)
    }
}

/// Reads and compiles a schema file, with the files that it refers to.
pub fn load_schema(path: &Path, formats: bool, sources: &mut Sources) -> Result<Schema> {
    let root = files::read_json(sources.note(path))?;
    let mut load = |relative: &str| {
        files::read_json(sources.note(&path.with_file_name(relative)))
            .map_err(|error| format!("{error:#}"))
    };
    // The operator's own file may take its time.
    let options = SchemaOptions { formats, lenient: false, compile_time: Duration::from_secs(30) };
    shapegate_answer::bundle(root, &mut load)
        .and_then(|json| Schema::compile(json, options))
        .map_err(|error| anyhow!("{} is not a usable JSON Schema: {error}", path.display()))
}

/// Names go in paths, headers and file names.
fn check_name(name: &str) -> Result<()> {
    let fits = |c: char| c.is_alphanumeric() || "-_.@+".contains(c);
    ensure!(
        !name.is_empty() && !name.starts_with('.') && name.chars().all(fits),
        "the name {name:?} must be made of letters, digits and - _ . @ +, and not start with a dot"
    );
    Ok(())
}

fn to_json(value: &toml::Value) -> Result<Value> {
    Ok(match value {
        toml::Value::Datetime(date) => date.to_string().into(),
        toml::Value::Float(number) if !number.is_finite() => bail!("JSON has no number {number}"),
        toml::Value::Array(items) => items.iter().map(to_json).collect::<Result<_>>()?,
        toml::Value::Table(table) => table
            .iter()
            .map(|(key, value)| Ok((key.clone(), to_json(value)?)))
            .collect::<Result<_>>()?,
        scalar => serde_json::to_value(scalar)?,
    })
}
