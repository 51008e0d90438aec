"""Language models: their heads, their tokenizers and their servers' replies."""
