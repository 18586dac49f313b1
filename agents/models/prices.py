"""Works out what a call costs."""

import re
from dataclasses import dataclass

import genai_prices

from dsagent.agents.models.base import Price

_ONLY_HOSTED = ("openai", "anthropic", "google", "x-ai")
_OPEN_WEIGHTS = re.compile(r"oss|gemma|llama|:", re.IGNORECASE)


@dataclass(frozen=True)
class Tariff:
    model: str
    url: str
    stated: Price | None = None
    markup: float = 1.0
    """The endpoint has been seen to charge this many times the price."""

    def cost(self, read: int, written: int, cached: int = 0, stored: int = 0) -> float | None:
        """Returns the cost in US dollars, or None if the price is not known.

        Of the tokens that were read, `cached` came from the provider's cache and `stored` were written to it.
        """
        if self.stated:
            return self.markup * (read * self.stated[0] + written * self.stated[1]) / 1e6
        cached = min(cached, read)
        usage = genai_prices.Usage(
            input_tokens=read,
            output_tokens=written,
            cache_read_tokens=cached,
            cache_write_tokens=min(stored, read - cached),
        )
        for url in (self.url, None):
            try:
                listed = genai_prices.calc_price(usage, self.model, provider_api_url=url)
            except LookupError:
                continue
            # An unknown host is taken for a proxy only if nobody but the model's maker can run that model.
            if url or (listed.provider.id in _ONLY_HOSTED and not _OPEN_WEIGHTS.search(self.model)):
                return self.markup * float(listed.total_price)
        return None

    def affordable(self, dollars: float, read: int, most: int) -> int:
        """Returns how many tokens of reply the dollars pay for, up to `most`."""
        least, greatest = self.cost(read, 0) or 0.0, self.cost(read, most) or 0.0
        if greatest <= dollars:
            return most
        return int(most * (dollars - least) / (greatest - least)) if least < dollars else 0
