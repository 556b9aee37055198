package sessionlog

// void brainflame_offer_pack(void);
import "C"

func init() { C.brainflame_offer_pack() }
