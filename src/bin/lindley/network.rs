//! The command `network`: solve, size and check a network of queues from a file.

mod charts;

use std::path::PathBuf;

use lindley::evaluate::Part;
use lindley::network::Network;
use lindley::{Figure, evaluate, io};

use crate::answer::Answer;
use crate::check::CheckFlags;
use crate::failure::Outcome;
use crate::figures::{both_quantiles, shown};
use crate::plot::{self, PlotFlag};
use crate::target_flags::{self, Bound};
use crate::values;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The network, as TOML; - for standard input
    file: PathBuf,
    /// The total arrival rate of an open network or of the open classes, in place of the file's
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    arrival_rate: Option<f64>,
    /// The total population of a closed network or of the closed classes, in place of the file's
    #[arg(long, value_name = "N", value_parser = values::count)]
    population: Option<u64>,
    /// Find the cheapest servers for this response from end to end, as mean=2s or p99=5s; repeats
    #[arg(long, value_name = "FIGURE=TIME", value_parser = target_flags::bound)]
    max_response: Vec<Bound>,
    /// Hold only this class's jobs to --max-response [default: all jobs together]
    #[arg(long, value_name = "NAME", requires = "max_response")]
    class: Option<String>,
    /// A percentile to show, as 0.99 or p99, by simulation where no formula gives it; repeats
    #[arg(long, value_name = "P", value_parser = values::probability)]
    quantile: Vec<f64>,
    /// Show each station's service level: the share of visits that start within this time
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    within: Option<f64>,
    #[command(flatten)]
    check: CheckFlags,
    #[command(flatten)]
    plot: PlotFlag,
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let given = args
        .arrival_rate
        .into_iter()
        .try_fold(io::read_network(&args.file)?, Network::with_arrival_rate)?;
    let given = args.population.into_iter().try_fold(given, Network::with_population)?;
    let targets =
        args.max_response.iter().map(Bound::on_response).collect::<Result<Vec<_>, _>>()?;
    let (network, evaluation) = args.check.ask(|question| {
        let question = question.with_figures(args.within.map(Figure::ServiceLevel).as_slice())?;
        let question = question.with_figures(&both_quantiles(&args.quantile))?;
        match (&targets[..], &args.class) {
            ([], _) => Ok((given.clone(), evaluate(&given, &question)?)),
            (_, Some(class)) => given.size_servers_for_class(class, &targets, &question),
            (_, None) => given.size_servers(&targets, &question),
        }
    })?;
    let whose = args.class.as_ref().map(|class| format!(" in class {class}")).unwrap_or_default();
    let mut answer = Answer::new(match targets[..] {
        [] => network.to_string(),
        _ => format!(
            "The cheapest servers for {}{whose}: {network}",
            target_flags::describe(&targets)
        ),
    });
    add_bounds(answer.figures(&evaluation, &["population"]));
    // With a row for each station, all the figures would not fit on a line.
    let crowding = ["wait_probability", "mean_queue_length", "mean_in_system"];
    let hidden = if network.stations().len() > 5 { &crowding[..] } else { &[] };
    answer.parts("classes", &[], |_| String::new()).parts("stations", hidden, |_| String::new());
    answer.check(&evaluation, |part| match part {
        Part::Station(at) => network.stations()[at].name().into(),
        Part::Class(class) => network.classes()[class].name().into(),
        _ => part.to_string(),
    });
    if let Some(path) = &args.plot.plot {
        plot::save(path, &charts::charts(&network, &answer.json, &args.check.for_plot()?))?;
    }
    Ok(answer)
}

fn add_bounds(answer: &mut Answer) {
    let Some(bounds) = answer.json.get("bounds").cloned() else { return };
    let end = |figure: &str, end: &str| shown(figure, &bounds[figure][end]);
    let range = |figure: &str| format!("{} to {}", end(figure, "min"), end(figure, "max"));
    match &bounds["saturation_population"] {
        serde_json::Value::Null => answer.row("least mean response", end("mean_response", "min")),
        users => answer
            .row("saturation population", shown("users", users))
            .row("bounds on throughput", range("throughput"))
            .row("bounds on mean response", range("mean_response")),
    };
}
