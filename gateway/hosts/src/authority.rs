//! A certificate authority whose key is only in memory, and the certificates that it gives to hosts.

use std::sync::Arc;

use anyhow::Result;
use asof_data::Memo;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose, date_time_ymd,
};
use rustls::{ServerConfig, crypto::ring, pki_types::PrivateKeyDer};

/// An application chooses the subdomains of an ignored host.
const MAX_CACHED: usize = 1024;

pub(crate) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    issued: Memo<String, Result<Arc<ServerConfig>, String>, MAX_CACHED>,
}

impl Authority {
    pub(crate) fn new() -> Result<Self> {
        let mut params = params("asof test authority", Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        Ok(Self { issuer, issued: Memo::default() })
    }

    /// Its own certificate, as PEM.
    pub(crate) fn certificate(&self) -> String {
        self.issuer.pem()
    }

    /// How to speak TLS as this host.
    pub(crate) fn server(&self, host: &str) -> Result<Arc<ServerConfig>> {
        let issue = || (self.issue(host).map(Arc::new).map_err(|cause| cause.to_string()), 1);
        self.issued.get(host, issue).map_err(anyhow::Error::msg)
    }

    fn issue(&self, host: &str) -> Result<ServerConfig> {
        let mut params = params("asof test host", vec![host.to_owned()])?;
        // OpenSSL's strict checks, which Python makes from 3.13 on, demand the identifiers of both keys.
        (params.is_ca, params.use_authority_key_identifier_extension) = (IsCa::ExplicitNoCa, true);
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let chain = vec![params.signed_by(&key, &self.issuer)?.der().clone()];
        #[expect(deprecated, reason = "loopback needs no post-quantum key exchange")]
        let provider = ring::default_provider();
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(config)
    }
}

/// Valid at any time, since the application's clock may be set to its task's.
fn params(subject: &str, hosts: Vec<String>) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    (params.not_before, params.not_after) = (date_time_ymd(1950, 1, 1), date_time_ymd(9999, 1, 1));
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, subject);
    Ok(params)
}
