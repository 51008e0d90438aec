"""Results for programs: JSON, CSV, npy and PNG, with every digit and in bounded memory."""
