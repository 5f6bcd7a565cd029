"""One class for each wire format. It builds requests and reads replies, ours and recorded ones alike."""
