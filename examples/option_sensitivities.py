"""An option's sensitivities by Monte Carlo, and why a barrier must be smoothed.

Derivatives follow the path taken. A plain call's payoff is continuous, so the mean of the paths'
derivatives is the derivative of the price. A barrier makes the payoff jump. No single path feels
that a higher spot knocks more paths out, so the delta is wrong, here even in its sign, however many
paths there are. A narrow sigmoid in place of the jump repairs it.
"""

from collections.abc import Callable

import adjoin as aj

SPOT, STRIKE, BARRIER = 105.0, 100.0, 120.0
RATE, VOLATILITY = 0.03, 0.2
DATES = 12  # The barrier is watched monthly, for a year.
PATHS = 200_000

Survival = Callable[[aj.Array], aj.Array]


def price(spot: aj.Array, volatility: aj.Array, survival: Survival) -> aj.Array:
    """Of a call whose payoff is multiplied by `survival(stock)` at each date."""
    dt = 1 / DATES
    drift, spread = (RATE - volatility**2 / 2) * dt, volatility * dt**0.5

    def month(state: tuple[aj.Array, aj.Array], z: aj.Array) -> tuple[object, None]:
        stock, alive = state
        stock = stock * aj.exp(drift + spread * z)
        return (stock, alive * survival(stock)), None

    def payoff(shocks: aj.Array) -> aj.Array:
        (stock, alive), _ = aj.scan(month, (spot, 1.0), shocks)
        return aj.maximum(stock - STRIKE, 0) * aj.asarray(alive)

    shocks = aj.random.normal(aj.random.key(0), (PATHS, DATES))
    return aj.exp(-RATE) * aj.mean(aj.vmap(payoff)(shocks))


def black_scholes(spot: aj.Array, volatility: aj.Array) -> aj.Array:
    d1 = (aj.log(spot / STRIKE) + RATE) / volatility + volatility / 2
    return spot * aj.ndtr(d1) - STRIKE * aj.exp(-RATE) * aj.ndtr(d1 - volatility)


def hard_barrier(stock: aj.Array) -> aj.Array:
    return aj.where(stock < BARRIER, 1.0, 0.0)


def smooth_barrier(stock: aj.Array) -> aj.Array:
    return aj.sigmoid((BARRIER - stock) / 0.25)


def show(name: str, value: aj.Array, sensitivities: tuple[aj.Array, aj.Array]) -> None:
    print(f"{name:36}{value:8.3f}{sensitivities[0]:8.3f}{sensitivities[1]:8.2f}")


def main() -> None:
    with_greeks = aj.jit(aj.value_and_grad(price, argnums=(0, 1)), static_argnums=2)
    print(f"{'':36}{'price':>8}{'delta':>8}{'vega':>8}")
    show("plain call, Black-Scholes", *aj.value_and_grad(black_scholes, (0, 1))(SPOT, VOLATILITY))
    show("plain call, differentiated", *with_greeks(SPOT, VOLATILITY, aj.ones_like))

    def hard(spot: float, volatility: float) -> aj.Array:
        return aj.asarray(with_greeks(spot, volatility, hard_barrier)[0])

    delta = (hard(SPOT + 1, VOLATILITY) - hard(SPOT - 1, VOLATILITY)) / 2
    vega = (hard(SPOT, VOLATILITY + 0.01) - hard(SPOT, VOLATILITY - 0.01)) / 0.02
    show("barrier, finite differences", hard(SPOT, VOLATILITY), (delta, vega))
    show("barrier, differentiated (wrong)", *with_greeks(SPOT, VOLATILITY, hard_barrier))
    show("smoothed barrier, differentiated", *with_greeks(SPOT, VOLATILITY, smooth_barrier))


if __name__ == "__main__":
    main()
