use lindley::control::Arima;

use crate::common::assert_close;
use crate::{assert_near, normal, rng};

/// An ARMA series about 0 with unit noise.
fn arma(ar: [f64; 2], ma: f64, length: usize) -> Vec<f64> {
    let (mut rng, mut past, mut shock) = (rng(1), [0.0; 2], 0.0);
    let next = |_| {
        let fresh = normal(&mut rng);
        past = [ar[0] * past[0] + ar[1] * past[1] + ma * shock + fresh, past[0]];
        shock = fresh;
        past[0]
    };
    (0..length).map(next).collect()
}

fn trained(mut model: Arima, series: impl IntoIterator<Item = f64>) -> Arima {
    series.into_iter().for_each(|value| model.observe(value).unwrap());
    model
}

fn lasting(ar: usize, differences: usize, ma: usize) -> Arima {
    Arima::new(ar, differences, ma).unwrap().with_forgetting(1.0).unwrap()
}

// Standard errors are under 0.006 in these two, so a false alarm is rarer than 1 in 10⁵.
#[test]
fn recovers_arma_coefficients() {
    let series = arma([0.9, -0.4], 0.5, 100_000);
    let model = trained(lasting(2, 0, 1), series.iter().map(|value| 1e6 + value));
    assert_near(model.ar_coefficients(), &[0.9, -0.4], 0.03);
    assert_near(model.ma_coefficients(), &[0.5], 0.03);
    assert_near(&[model.rmse()], &[1.0], 0.03);
}

#[test]
fn recovers_the_coefficients_of_an_integrated_series() {
    let sums = arma([0.6, 0.0], 0.3, 100_000).into_iter().scan(1e5, |sum, change| {
        *sum += change;
        Some(*sum)
    });
    let model = trained(lasting(1, 1, 1), sums);
    assert_near(model.ar_coefficients(), &[0.6], 0.03);
    assert_near(model.ma_coefficients(), &[0.3], 0.03);
}

#[test]
fn equals_weighted_least_squares() {
    let series: Vec<f64> = arma([0.7, 0.0], 0.0, 3000).iter().map(|value| 50.0 + value).collect();
    let model = Arima::new(1, 0, 0).unwrap().with_forgetting(0.99).unwrap();
    let model = trained(model, series.iter().copied());
    let sum = |term: &dyn Fn(f64, f64) -> f64| {
        series.windows(2).fold(0.0, |sum, pair| 0.99 * sum + term(pair[0], pair[1]))
    };
    let [x, y] = [sum(&|x, _| x), sum(&|_, y| y)].map(|total| total / sum(&|_, _| 1.0));
    let slope =
        sum(&|a, b| (a - x) * (b - y)) / (sum(&|a, _| (a - x).powi(2)) + model.rmse().powi(2));
    assert_close(model.ar_coefficients()[0], slope, 1e-8);
    assert_close(model.forecast(), y + slope * (series[2999] - x), 1e-8);
}

#[test]
fn differences_carry_a_trend_forward() {
    let line = trained(Arima::new(0, 2, 0).unwrap(), [3.0, 5.0, 7.0]);
    assert_eq!(line.forecasts(3).unwrap(), [9.0, 11.0, 13.0]);
    let falling = trained(Arima::new(0, 2, 0).unwrap(), [7.0, 5.0, 3.0]);
    assert_eq!(falling.forecasts(3).unwrap(), [1.0, 0.0, 0.0]);
    let squares = trained(Arima::new(1, 2, 0).unwrap(), (0..1000).map(|k| f64::from(k * k)));
    assert_near(&squares.forecasts(2).unwrap(), &[1e6, 1001.0 * 1001.0], 1e-6);
    assert_close(squares.forecast(), 1e6, 1e-12);
}

#[test]
fn has_no_unit() {
    let series = arma([0.5, 0.2], 0.3, 300);
    let forecast = |unit: f64| {
        trained(Arima::new(2, 0, 2).unwrap(), series.iter().map(|x| (20.0 + x) * unit)).forecast()
            / unit
    };
    assert_close(forecast(1e-9), forecast(1.0), 1e-9);
    assert_close(forecast(1e9), forecast(1.0), 1e-9);
}

#[test]
fn survives_a_constant_series_and_a_long_silence() {
    for (differences, level) in [(0, 0.0), (0, 7.0), (1, 0.0), (1, 7.0)] {
        let busy = || arma([0.5, 0.0], 0.0, 200).into_iter().map(|value| 20.0 + value);
        let model = trained(Arima::new(2, differences, 2).unwrap(), busy());
        let mut model = trained(model, std::iter::repeat_n(level, 50_000));
        assert_near(&[model.forecast()], &[level], 1e-9);
        for value in busy() {
            model.observe(value).unwrap();
            assert!(model.forecast() < 60.0, "{model:?}");
        }
        assert_near(&[model.forecast()], &[20.0], 5.0);
    }
}

#[test]
fn a_bad_observation_changes_nothing() {
    let mut model = trained(Arima::new(2, 1, 1).unwrap(), [4.0, 9.0, 2.0, 6.0]);
    let before = format!("{model:?}");
    for bad in [f64::NAN, -1.0, f64::INFINITY] {
        assert!(model.observe(bad).unwrap_err().is_invalid_input());
    }
    assert_eq!(format!("{model:?}"), before);
}
