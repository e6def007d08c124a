"""What a blur is, whoever found it: its kernel at any place."""
