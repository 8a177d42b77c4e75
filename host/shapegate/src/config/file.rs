//! Finding and parsing the config file, and the flags that override it.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use etcetera::BaseStrategy;
use toml::de::{DeTable, DeValue};

use super::Config;

const USUAL_NAME: &str = "shapegate.toml";

/// Where the config is, and what overrides it.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// The config file [default: shapegate.toml, if there is one]
    #[arg(long, short, value_name = "FILE", env = "SHAPEGATE_CONFIG")]
    pub config: Option<PathBuf>,
    /// The default upstream, such as https://api.openai.com
    #[arg(long, value_name = "URL", env = "SHAPEGATE_UPSTREAM")]
    pub upstream: Option<String>,
    /// Where apps connect [default: 127.0.0.1:8700]
    #[arg(long, value_name = "ADDRESS", env = "SHAPEGATE_LISTEN")]
    pub listen: Option<SocketAddr>,
    /// Where the console, metrics and health checks are [default: 127.0.0.1:8701]
    #[arg(long, value_name = "ADDRESS", env = "SHAPEGATE_ADMIN")]
    pub admin: Option<SocketAddr>,
    /// The folder of plugins [default: plugins, beside the config]
    #[arg(long, value_name = "FOLDER")]
    pub plugins: Option<PathBuf>,
    /// The folder for the journal and compiled plugins [default: the platform's state folder]
    #[arg(long, value_name = "FOLDER", env = "SHAPEGATE_DATA_DIR")]
    pub data_dir: Option<PathBuf>,
}

impl Options {
    /// Settles which file is the config, so that one that vanishes later is an error.
    pub fn located(mut self) -> Self {
        self.config =
            self.config.or_else(|| Some(PathBuf::from(USUAL_NAME)).filter(|path| path.exists()));
        self
    }
}

fn default_data_dir() -> Result<PathBuf> {
    let platform =
        etcetera::choose_base_strategy().context("there is no home folder; give --data-dir")?;
    Ok(platform.state_dir().unwrap_or_else(|| platform.data_dir()).join("shapegate"))
}

/// A config with its text, so that errors can name lines.
pub struct ConfigFile {
    pub config: Config,
    path: PathBuf,
    text: String,
}

impl ConfigFile {
    /// Reads the file that `options` names, or takes the defaults if it names none.
    pub fn read(options: &Options) -> Result<Self> {
        let text = options.config.as_deref().map(crate::files::read_text).transpose()?;
        Self::parse(text.unwrap_or_default(), options)
    }

    pub fn parse(text: String, options: &Options) -> Result<Self> {
        let path = options.config.clone().unwrap_or_else(|| USUAL_NAME.into());
        let config =
            toml::from_str(&text).map_err(|error| anyhow!("{}: {error}", path.display()))?;
        let mut file = Self { config, path, text };

        let plugins = file.resolve(&file.config.plugins);
        let data_dir = file.config.data_dir.as_deref().map(|path| file.resolve(path));
        let config = &mut file.config;
        config.plugins = options.plugins.clone().unwrap_or(plugins);
        config.data_dir = options.data_dir.clone().or(data_dir);
        config.listen = options.listen.unwrap_or(config.listen);
        config.admin = options.admin.unwrap_or(config.admin);
        if let Some(url) = &options.upstream {
            config.upstreams.entry("default".into()).or_default().url.clone_from(url);
        }
        Ok(file)
    }

    pub fn require_upstream(&self) -> Result<()> {
        ensure!(
            !self.config.upstreams.is_empty(),
            "there is no upstream to forward to. Give one with\n\n    \
             shapegate serve --upstream https://api.openai.com\n\n\
             or in shapegate.toml:\n\n    [upstreams.default]\n    url = \"https://api.openai.com\""
        );
        Ok(())
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn data_dir(&self) -> Result<PathBuf> {
        self.config.data_dir.clone().map_or_else(default_data_dir, Ok)
    }

    /// A path that the file gives, as seen from the working folder.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }

    /// Names a key for an error, as in `shapegate.toml, line 7, contracts.review.schema`.
    /// A number among `keys` is an index.
    pub fn cite(&self, keys: &[&str]) -> String {
        let line = DeTable::parse(&self.text).ok().and_then(|root| {
            let root = DeValue::Table(root.into_inner());
            let (mut value, mut start) = (&root, None);
            for key in keys {
                let Some(inner) = value.get(*key).or_else(|| value.get(key.parse::<usize>().ok()?))
                else {
                    break;
                };
                (value, start) = (inner.get_ref(), Some(inner.span().start));
            }
            Some(self.text[..start?].matches('\n').count() + 1)
        });
        match line {
            Some(line) => format!("{}, line {line}, {}", self.path.display(), keys.join(".")),
            None => keys.join("."),
        }
    }
}
