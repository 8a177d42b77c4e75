//! Certificates, for the listener and for upstreams.

use std::{
    path::Path,
    sync::{Arc, LazyLock},
};

use anyhow::{Context, Result, ensure};
use http::{Uri, uri::Scheme};
use rustls::{
    ClientConfig, ConfigBuilder, RootCertStore, ServerConfig,
    client::WantsClientCert,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

use crate::files::read_text;

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds with any C compiler in seconds"
)]
pub fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

pub fn acceptor(cert_file: &Path, key_file: &Path) -> Result<TlsAcceptor> {
    let key = key(key_file)?;
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(certificates(cert_file)?, key)
        .with_context(|| {
            format!("{} and {} do not go together", cert_file.display(), key_file.display())
        })?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// For a client of `url`, which trusts the system's roots and those in `ca_file`.
pub fn trusting(
    url: &Uri,
    ca_file: Option<&Path>,
) -> Result<ConfigBuilder<ClientConfig, WantsClientCert>> {
    let secure = url.scheme() == Some(&Scheme::HTTPS);
    let mut roots = if secure { SYSTEM_ROOTS.clone() } else { RootCertStore::empty() };
    for certificate in ca_file.map(certificates).transpose()?.unwrap_or_default() {
        roots.add(certificate).context("ca_file holds a bad certificate")?;
    }
    ensure!(
        !secure || !roots.is_empty(),
        "the system has no root certificates; install them, or set ca_file"
    );
    let builder = ClientConfig::builder_with_provider(provider());
    Ok(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots))
}

pub fn key(path: &Path) -> Result<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(read_text(path)?.as_bytes())
        .with_context(|| format!("{} holds no private key", path.display()))
}

pub fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = read_text(path)?;
    let chain = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
    chain
        .ok()
        .filter(|chain| !chain.is_empty())
        .with_context(|| format!("{} holds no PEM certificate", path.display()))
}
