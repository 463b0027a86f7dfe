//! The flags that make a service of a pool: its replicas, its clients and its shards.

use lindley::queue::Routing;
use lindley::service::{Client, Service};
use lindley::{Dist, WarningKind};

use crate::answer::Answer;
use crate::failure::Outcome;
use crate::values;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Replicas")]
pub struct ReplicaFlags {
    /// In place of --servers: the servers of each replica, which has its own queue and room
    #[arg(long, value_name = "C", value_parser = values::count, conflicts_with = "servers")]
    pub workers: Option<u64>,
    /// The number of replicas
    #[arg(long, value_name = "N", value_parser = values::count, conflicts_with = "servers")]
    pub replicas: Option<u64>,
    /// How a job picks its replica: random, round-robin, two-choices or least-loaded; balanced is
    /// one queue for all [default: random]
    #[arg(long, value_name = "NAME", conflicts_with = "servers")]
    pub routing: Option<Routing>,
}

impl ReplicaFlags {
    /// Says so if the answer rests on the default routing.
    pub fn warn_of_default(&self, answer: &mut Answer, replicas: u64) {
        if self.routing.is_none() && replicas > 1 {
            let message = "jobs are taken to pick a replica at random, which gives the longest waits; \
                           give --routing if your balancer does better";
            answer.warn(WarningKind::Assumption, message);
        }
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Clients")]
pub struct ClientFlags {
    /// The client stops waiting this long after it sent an attempt. The server does the work all the
    /// same, unlike under --patience
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    timeout: Option<f64>,
    /// An attempt that is turned away, gives up or times out is sent again, up to this many times
    #[arg(long, value_name = "N", value_parser = values::count)]
    retries: Option<u64>,
    /// The law of the pause before each retry [default: none]
    #[arg(long, value_name = "LAW", value_parser = values::law, requires = "retries")]
    backoff: Option<Dist>,
}

impl ClientFlags {
    pub fn client(&self) -> Outcome<Option<Client>> {
        if self.timeout.is_none() && self.retries.is_none() {
            return Ok(None);
        }
        let backoff = self.backoff.clone().map_or_else(|| Dist::deterministic(0.0), Ok)?;
        let client = self.timeout.into_iter().try_fold(Client::default(), Client::with_timeout)?;
        Ok(Some(client.with_retries(self.retries.unwrap_or(0), backoff)?))
    }
}

#[derive(Debug, Clone, clap::Args)]
pub struct ServiceFlags {
    #[command(flatten)]
    pub replicas: ReplicaFlags,
    /// The replicas are spread over this many zones, and the figures are those with one zone lost
    #[arg(long, value_name = "Z", value_parser = values::count, conflicts_with = "servers")]
    #[arg(help_heading = "Replicas")]
    pub zones: Option<u64>,
    #[command(flatten)]
    client: ClientFlags,
    /// A request goes to this many such pools at once
    #[arg(long, value_name = "N", value_parser = values::count, help_heading = "Clients")]
    fan_out: Option<u64>,
    /// It is done when this many of them have answered [default: all]
    #[arg(long, value_name = "M", value_parser = values::count, requires = "fan_out")]
    #[arg(help_heading = "Clients")]
    needed: Option<u64>,
}

impl ServiceFlags {
    /// Whether any flag speaks of replicas.
    pub fn has_replicas(&self) -> bool {
        let ReplicaFlags { workers, replicas, routing } = &self.replicas;
        workers.or(*replicas).or(self.zones).is_some() || routing.is_some()
    }

    /// Whether an attempt can time out or be sent again.
    pub fn has_client(&self) -> bool {
        self.client.timeout.or(self.client.retries.map(|it| it as f64)).is_some()
    }

    pub fn apply(&self, service: Service) -> Outcome<Service> {
        let mut service = self.replicas.routing.into_iter().fold(service, Service::with_routing);
        service = self.replicas.replicas.into_iter().try_fold(service, Service::with_replicas)?;
        service = self.zones.into_iter().try_fold(service, Service::with_zones)?;
        service = self.client.client()?.into_iter().fold(service, Service::with_client);
        Ok(match self.fan_out {
            Some(shards) => service.with_fan_out(shards, self.needed.unwrap_or(shards))?,
            None => service,
        })
    }
}
